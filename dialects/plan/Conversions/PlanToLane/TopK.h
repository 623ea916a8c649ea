#pragma once

#include "dialects/plan/Conversions/PlanToLane/Reduce.h"

namespace kgen::lane {

/// Lowers a `row.topk` or a `row.best`. A lane takes `run` consecutive elements at once.
void selectBest(Evaluator &e, Team &team, mlir::Operation *op, int64_t run, ResultSink sink);

} // namespace kgen::lane
