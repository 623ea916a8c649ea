// The plan dialect: fixed arithmetic, stages and launches. Plan.td documents each op.
#pragma once

#include "dialects/row/IR/Row.h"

#include "dialects/plan/IR/PlanDialect.h.inc"
#include "dialects/plan/IR/PlanEnums.h.inc"
#define GET_ATTRDEF_CLASSES
#include "dialects/plan/IR/PlanAttrs.h.inc"
#define GET_OP_CLASSES
#include "dialects/plan/IR/PlanOps.h.inc"

namespace kgen::plan {

/// A HomeAttr for each result. A repeat has a second set, for the values of its next round.
inline constexpr llvm::StringLiteral homesAttribute = "plan.homes";

/// Marks a square root, or a division of 1, for which the hardware's approximation will do. It is
/// true where the result cannot be subnormal.
inline constexpr llvm::StringLiteral approximateAttribute = "plan.approximate";

/// Marks a store that must wait until every other read of the `inout` tensors is over.
inline constexpr llvm::StringLiteral lastAttribute = "plan.last";

/// Null for a value that is computed where it is used.
HomeAttr homeOf(mlir::Value value);

} // namespace kgen::plan
