// Reads the plain data of Artifact.h off the IR.
#pragma once

#include "codegen/Backend.h"
#include "compiler/Artifact.h"
#include "dialects/lane/IR/Lane.h"

namespace kgen {

/// With no aliases, and no locations.
std::string textOf(mlir::Operation *op);

/// All but the variants and the remarks.
CompiledKernel describeKernel(row::KernelOp kernel, const std::string &symbol);

/// All but the code, and what depends on the entries.
Variant describeVariant(plan::KernelOp kernel, const codegen::Backend &backend);

/// Adds the rest from the lane functions. A plan whose entries were dropped goes too.
void describeEntries(mlir::ModuleOp module, llvm::ArrayRef<row::TensorAttr> tensors,
                     Variant &variant);

/// Throws an InputError if the variant cannot pass an entry's arguments.
void checkArguments(row::KernelOp kernel, const codegen::Backend &backend);

} // namespace kgen
