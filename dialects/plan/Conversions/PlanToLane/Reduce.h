// The two orders of plan.reduce.
#pragma once

#include "dialects/plan/Conversions/PlanToLane/Evaluator.h"

namespace kgen::lane {

/// Takes what a collective op yields from position `first` on. Only lanes in `mask` need keep it.
using ResultSink = llvm::function_ref<void(const Index &first, const Values &values, Value mask)>;

/// What changes no total.
Value identityOf(Builder &b, row::Combiner combiner, mlir::Type type);

/// One result, folded by one lane.
Value reduceInOrder(Evaluator &e, plan::ReduceOp op, const Index &result);

/// Every result, folded by the team. `exchange` stands for the op's `via`.
void reduceAcrossLanes(Evaluator &e, plan::ReduceOp op, const MemoryView &exchange,
                       ResultSink sink);

} // namespace kgen::lane
