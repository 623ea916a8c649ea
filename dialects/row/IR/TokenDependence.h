// Which values of a kernel may differ from one token to the next.
#pragma once

#include "dialects/row/IR/Row.h"

namespace kgen::row {

/// Every value that depends on a token's own row or place. With `countsStores`, also whatever is
/// stored in such a row and read back.
llvm::DenseSet<mlir::Value> findPerTokenValues(KernelOp kernel, bool countsStores = true);

/// The outputs that depend on other tokens, or on how many there are.
llvm::DenseSet<TensorAttr> findBatchDependentOutputs(KernelOp kernel);

/// Whether the kernel reads `row()`, so that moving a token may change its outputs.
bool dependsOnPosition(KernelOp kernel);
bool writesTable(KernelOp kernel);
/// Whether a call's outputs follow from those of each token alone.
bool keepsTokensApart(KernelOp kernel);

} // namespace kgen::row
