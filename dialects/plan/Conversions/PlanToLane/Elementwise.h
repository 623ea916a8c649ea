#pragma once

#include "dialects/plan/Conversions/PlanToLane/Builder.h"

namespace kgen::lane {

/// One element of a map. Integer operands must all be wide enough for the result too.
Value applyMap(Builder &b, row::MapOp op, llvm::ArrayRef<Value> inputs);

} // namespace kgen::lane
