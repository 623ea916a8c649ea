#pragma once

#include "dialects/plan/Conversions/PlanToLane/Evaluator.h"

namespace kgen::lane {

void lowerTally(Evaluator &e, plan::TallyOp op, const MemoryView &bins);

} // namespace kgen::lane
