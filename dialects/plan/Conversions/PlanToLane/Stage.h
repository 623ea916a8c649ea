// Lowers the work of a team of lanes on one token.
#pragma once

#include "dialects/plan/Conversions/PlanToLane/Evaluator.h"

namespace kgen::lane {

/// Which tile of tokens a group has, and which of that tile's groups it is.
struct Placement {
  Value tile;
  Index part;
};

void lowerStage(Builder &b, const Arguments &arguments, plan::StageOp op, const Placement &place);

} // namespace kgen::lane
