// Both directions through a #plan.packing: the packer's, and a GEMM's.
#pragma once

#include "dialects/plan/Conversions/PlanToLane/Arguments.h"

namespace kgen::lane {

/// What the digits of `position` add up to, along `coordinate`.
Index coordinateAt(Builder &b, plan::PackingAttr packing, const Index &position,
                   plan::Coordinate coordinate);

/// The words that a contraction reads.
struct PackedWeights {
  PackedWeights(Builder &b, const Arguments &arguments, plan::ContractionOp op);

  /// The word at which the fields have these values, and all others are 0.
  Index wordAt(std::initializer_list<std::pair<plan::Field, Index>> fields) const;
  /// This lane's words of the instruction whose weights start at the word `first`.
  Values fragmentAt(Builder &b, const Index &first) const;

  plan::PackingAttr packing;
  MemoryView words;
};

/// A word of two bf16: the rounded values, or what that rounding lost.
Value bf16Term(Builder &b, Value first, Value second, bool isLow);

/// Fills the function of `b`, which declarePack has made.
void lowerPack(Builder &b, plan::PackOp op);

} // namespace kgen::lane
