// Builds one row.kernel: binds its parameters, declares its tensors and checks its body.
#pragma once

#include "compiler/frontend/Program.h"

namespace kgen::frontend {

/// The `-D` values, by name.
using Overrides = llvm::StringMap<Expression>;

/// Appends the kernel to `module`, and its warnings to `warnings`.
void buildKernel(mlir::ModuleOp module, const SourceFiles &files, const Program &program,
                 const Kernel &kernel, const Overrides &overrides,
                 std::vector<Diagnostic> &warnings);

} // namespace kgen::frontend
