// Turns launches, and the packing of weights, into lane functions.
#pragma once

#include "dialects/lane/IR/Lane.h"
#include "dialects/plan/Transforms/Partition.h"

namespace kgen::lane {

/// Appends the launch's entry to `module`. Unless `isAligned`, no access is wider than an element.
mlir::func::FuncOp lowerLaunch(mlir::ModuleOp module, llvm::StringRef name, row::KernelOp kernel,
                               plan::LaunchOp launch, const plan::Machine &machine, bool isAligned);

struct PackEntry {
  mlir::func::FuncOp function;
  int64_t groups = 0;
  int64_t threads = 0;
};
PackEntry lowerPack(mlir::ModuleOp module, llvm::StringRef name, row::KernelOp kernel,
                    row::TensorAttr weight, const plan::Machine &machine);

/// Expands the math that `machine` lacks, removes unused work, and trims loads to what is used.
void tidy(mlir::func::FuncOp function, const plan::Machine &machine);

/// Starts each block with the loads of inputs that it can, up to `words` registers of them.
void loadEarly(mlir::func::FuncOp function, int64_t words);

/// For each argument, the widest access through it, in bytes.
llvm::SmallVector<int64_t> widestAccesses(mlir::func::FuncOp function);

} // namespace kgen::lane
