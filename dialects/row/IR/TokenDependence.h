// Which values of a kernel may differ from one token to the next.
#pragma once

#include "dialects/row/IR/Row.h"

namespace kgen::row {

/// Every value that depends on a token's own row or place. With `countsStores`, also whatever is
/// stored in such a row and read back.
llvm::DenseSet<mlir::Value> findPerTokenValues(KernelOp kernel, bool countsStores = true);

} // namespace kgen::row
