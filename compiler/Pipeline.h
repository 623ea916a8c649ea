// The route from a row kernel to the LLVM dialect, as MLIR passes.
#pragma once

#include "codegen/Backend.h"

namespace kgen {

/// Where the IR can be stopped and looked at.
enum class Level : uint8_t {
  Row,   ///< As the front end wrote it.
  Draft, ///< Arithmetic is fixed, and the work is cut into launches.
  Plan,  ///< Every choice is made.
  Lane,
  Llvm
};

struct Route {
  const codegen::Backend &backend;
  int64_t narrowLimit = 0; ///< 0: the target's own.
  std::string schedules;   ///< As target-schedule takes them. Empty: the target's defaults.
  std::string prefix = "entry";
};

/// Adds the passes that lead to `level` from the one before it.
void addPassesTo(Level level, mlir::OpPassManager &pm, const Route &route);

/// Adds every dialect that the passes use.
void registerDialects(mlir::DialectRegistry &registry);

/// Gives each pass its flag, and the whole route that of --kgen-pipeline.
void registerPasses();

} // namespace kgen
