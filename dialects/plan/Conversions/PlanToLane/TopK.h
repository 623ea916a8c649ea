#pragma once

#include "dialects/plan/Conversions/PlanToLane/Reduce.h"

namespace kgen::lane {

void selectBest(Evaluator &e, plan::TopKOp op, ResultSink sink);

} // namespace kgen::lane
