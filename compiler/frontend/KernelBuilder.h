// Builds one row.kernel: binds its parameters, declares its tensors and checks its body.
#pragma once

#include "compiler/frontend/Emitter.h"
#include "compiler/frontend/Parameters.h"

#include "mlir/IR/BuiltinOps.h"

namespace kgen::frontend {

/// A kernel of a spec, and all that its cases share.
struct KernelSource {
  mlir::ModuleOp module;
  const SourceFiles &files;
  const Program &program;
  const Kernel &kernel;
  const Overrides &overrides;
  bool marksValues = false;
};

/// What a quick pass over one case has found.
struct Sketch {
  std::vector<OpenParameter> open;
  std::vector<Check> checks;
  Shape largest; ///< The row of the tensor that has the most elements for each token.
  RowUses uses;
};

/// Finds nearly every error, and leaves nothing behind.
Sketch sketchCase(const KernelSource &source, llvm::ArrayRef<Setting> settings);

/// Appends the case to the module, and gives a warning for each input that it does not use.
std::vector<Diagnostic> buildCase(const KernelSource &source, llvm::ArrayRef<Setting> settings,
                                  int64_t number);

} // namespace kgen::frontend
