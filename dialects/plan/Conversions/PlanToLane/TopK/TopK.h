#pragma once

#include "dialects/plan/Conversions/PlanToLane/Reduce.h"

namespace kgen::lane {

/// `via` has the token's rows of the op's buffers. A result that is spread over the lanes is kept
/// in `e`, and any other goes to `sink`.
void selectBest(Evaluator &e, plan::TopKOp op, llvm::ArrayRef<MemoryView> via, ResultSink sink);

} // namespace kgen::lane
