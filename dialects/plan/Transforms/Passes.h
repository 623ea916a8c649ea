// From a canonical row kernel to a complete plan. Passes.td documents each.
#pragma once

#include "dialects/plan/IR/Plan.h"

#include "mlir/Pass/Pass.h"

namespace kgen::plan {

/// Until plan-bufferize: a held layout or a #plan.memory for each result. A repeat has a second
/// set, for the values of its next round. A unit attribute asks for either.
inline constexpr llvm::StringLiteral keepAttribute = "plan.keep";

/// Until plan-form-sweeps: a store that must wait for every other read of the `inout` tensors.
inline constexpr llvm::StringLiteral lastAttribute = "plan.last";

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "dialects/plan/Transforms/Passes.h.inc"

} // namespace kgen::plan
