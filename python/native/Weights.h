// The packed copies of the weights that calls have passed.
#pragma once

#include "python/native/Place.h"

namespace kgen::ops {

/// What the Python side knows of a weight.
struct WeightState {
  int64_t identity = 0;
  int64_t version = -1; ///< -1 if a change to the weight would not show.
};

struct PackedWeight {
  kgen_packed packed = {};
  Tensor temporary; ///< Its memory, if it is not kept.
};

PackedWeight packOnce(const Place &place, int32_t tensor, const Tensor &weight, WeightState state);
void forgetWeight(int64_t identity);

} // namespace kgen::ops
