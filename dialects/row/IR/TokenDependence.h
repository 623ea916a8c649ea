// Which values of a kernel may differ from one token to the next.
#pragma once

#include "dialects/row/IR/Row.h"

namespace kgen::row {

/// Every value that depends on a per-token tensor or on `row.token`, and every stored one.
llvm::DenseSet<mlir::Value> findPerTokenValues(KernelOp kernel);

} // namespace kgen::row
