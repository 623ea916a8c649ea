// Hopper's instructions for the lane ops on mailboxes, which PTX calls mbarriers.
#pragma once

#include "dialects/lane/IR/Lane.h"

namespace kgen::codegen {

/// False, with nothing added, if `op` is not one of those.
bool lowerMailboxOp(mlir::ImplicitLocOpBuilder &b, mlir::Operation *op);

} // namespace kgen::codegen
