// Clean-ups of lane functions. Passes.td documents each.
#pragma once

#include "dialects/lane/IR/Lane.h"
#include "dialects/plan/IR/Plan.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace kgen::lane {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "dialects/lane/Transforms/Passes.h.inc"

} // namespace kgen::lane
