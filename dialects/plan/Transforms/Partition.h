// Cuts a kernel into the pieces that must be separate launches. No schedule changes the cuts.
#pragma once

#include "dialects/plan/IR/Plan.h"
#include "dialects/plan/Transforms/Machine.h"
#include "dialects/plan/Transforms/Workload.h"

namespace kgen::plan {

/// Some stores and the ops that feed them.
struct Piece {
  llvm::SmallVector<std::pair<row::TensorAttr, mlir::Value>> stores;
  /// Values that an earlier launch has left in memory.
  llvm::MapVector<mlir::Value, row::TensorAttr> loads;
  llvm::SmallVector<mlir::Operation *> ops; ///< In the kernel's order.
  ContractionOp contraction;                ///< Null unless the piece is a GEMM.
  Workload workload;
};

struct Partition {
  Partition(row::KernelOp kernel, const Machine &machine);

  row::KernelOp kernel;
  /// The pieces of one launch do not depend on each other.
  std::vector<llvm::SmallVector<Piece, 2>> launches;
  llvm::SmallVector<row::TensorAttr> workspace;
};

/// Where a weight's dense copy starts in its packed form, and that form's size. The copy follows
/// the contractions' fragments, and is there only if something else reads the weight.
struct PackedLayout {
  PackedLayout(row::KernelOp kernel, row::TensorAttr weight, const Machine &machine);
  llvm::SmallVector<ContractionOp> contractions;
  int64_t copyOffset = 0;
  int64_t bytes = 0;
};

} // namespace kgen::plan
