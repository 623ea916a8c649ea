// MLIR's usual flags for printing and timing passes.
#pragma once

#include "compiler/Compile.h"
#include "tools/kgen/CommandLine.h"

namespace kgen {

struct PassWatchOptions {
  void declare(Command command);

  bool printsAll = false;
  std::vector<std::string> printedPasses;
  bool times = false;
};

/// What CompileOptions::instrument should be. The times are printed when its last copy goes.
std::function<void(mlir::PassManager &)> watchPasses(const PassWatchOptions &options);

} // namespace kgen
