#pragma once

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace kgen::lane::conversion {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "dialects/plan/Conversions/PlanToLane/Passes.h.inc"

} // namespace kgen::lane::conversion
