// Reads the plain data of Artifact.h off the IR.
#pragma once

#include "compiler/Artifact.h"
#include "dialects/lane/IR/Lane.h"
#include "dialects/plan/IR/Plan.h"
#include "dialects/plan/Transforms/Machine.h"

namespace kgen {

/// All but the variants and the remarks.
CompiledKernel describeKernel(row::KernelOp kernel, const std::string &symbol);

/// All but what depends on the entries. Each alignment is that of an element.
Plan describePlan(plan::ScheduleOp schedule, llvm::ArrayRef<row::TensorAttr> tensors,
                  const plan::Machine &machine);

/// Completes a launch, and raises the alignments to what its entry assumes.
void describeEntry(mlir::func::FuncOp entry, llvm::ArrayRef<row::TensorAttr> tensors,
                   const plan::Machine &machine, Launch &launch, std::vector<int64_t> &alignments);

void remarkOnPlainProducts(row::KernelOp kernel, std::vector<Remark> &remarks);
void remarkOnPlainStages(mlir::ModuleOp plans, const plan::Machine &machine,
                         std::vector<Remark> &remarks);

/// Throws an InputError if the target cannot pass an entry's arguments.
void checkArguments(row::KernelOp kernel, Target target, const plan::Machine &machine);

} // namespace kgen
