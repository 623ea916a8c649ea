// Schedules in which one group takes a few tokens through every launch, so that each pass over
// their rows but the first finds them in cache.
#pragma once

#include "dialects/plan/IR/Plan.h"

namespace kgen::codegen {

/// Gives the outputs that a GEMM makes its operand from to a launch before it, and has the GEMM
/// load them. A stage moves whole lines, and needs none of the registers that hold the sums.
void storeOperandsFirst(plan::ScheduleOp schedule);

/// Whether one group could take a token through all the launches, with their results in local
/// memory.
bool canDropWorkspace(plan::ScheduleOp draft);

/// Joins launches that are already sized. Each group fills a compute unit, which keeps the tokens
/// in flight to so many for each unit.
void fuseOnUnits(plan::ScheduleOp schedule, int64_t tokens, int64_t threads);

} // namespace kgen::codegen
