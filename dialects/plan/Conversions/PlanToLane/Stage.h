// Lowers the work of a team of lanes on one token.
#pragma once

#include "dialects/plan/Conversions/PlanToLane/Arguments.h"

namespace kgen::lane {

void lowerStage(Builder &b, const Arguments &arguments, plan::StageOp op, const GroupPlace &place);
void lowerStage(Builder &b, const Arguments &arguments, plan::StageOp op, const GroupPlace &place,
                const LaneToken &token);

} // namespace kgen::lane
