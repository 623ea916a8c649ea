// Rewrites that know no target. Passes.td documents each.
#pragma once

#include "dialects/row/IR/Row.h"

#include "mlir/Pass/Pass.h"

namespace kgen::row {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "dialects/row/Transforms/Passes.h.inc"

} // namespace kgen::row
