// The passes that know a target. Passes.td documents each.
#pragma once

#include "dialects/plan/IR/Plan.h"

#include "mlir/Pass/Pass.h"

namespace kgen::codegen {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "codegen/Passes.h.inc"

} // namespace kgen::codegen
