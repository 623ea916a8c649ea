// Analyses and tidying of a kernel that has just been built.
#pragma once

#include "dialects/row/IR/Row.h"

namespace kgen::frontend {

/// The values that some output depends on.
llvm::DenseSet<mlir::Value> findLiveValues(row::KernelOp kernel);

/// Resolves each `where` on a constant and each repeat of 0 or 1 rounds, then erases dead values.
void cleanUp(row::KernelOp kernel);

} // namespace kgen::frontend
