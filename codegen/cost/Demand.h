// What a scheduled stage or GEMM asks of a device, counted from its plan. No device's speed is
// here.
#pragma once

#include "dialects/plan/IR/Plan.h"

#include "llvm/ADT/MapVector.h"

namespace kgen::codegen {

/// One loop over a row: a reduction, a selection, or the stores of one size.
struct Step {
  mlir::Location place;
  double instructions = 0;
  double bytesAgain = 0;
};

struct Demand {
  plan::Grid grid;
  int64_t threads = 1;

  // Of one subgroup, from its group's start to its end.
  double instructions = 0;
  double slowInstructions = 0; ///< Divisions and transcendental functions.
  double accesses = 0;         ///< Loads and stores.
  double extraLines = 0;       ///< Cache lines that those touch in part, since teams are narrow.
  double waits = 0;            ///< For memory, one after another.
  double exchanges = 0;        ///< Between lanes, likewise.
  double barriers = 0;
  double heldWords = 0;  ///< That a lane has loaded and must keep.
  double keptValues = 0; ///< That it has computed in one loop and uses in another.

  // Of one token.
  double bytes = 0;          ///< Read for the first time, or written.
  double bytesAgain = 0;     ///< Read once more by the same team, long after the first time.
  double cachedBytes = 0;    ///< That another team reads at about the same time.
  double workspaceBytes = 0; ///< Of `bytes`.
  llvm::MapVector<row::TensorAttr, double> bytesRead; ///< Of `bytes`, but for the workspace's.
  double operations = 0;                              ///< If each element were computed once.
  double multiplyAdds = 0;                            ///< Of a GEMM.

  double sharedBytes = 0; ///< That the call reads once for all tokens.
  llvm::SmallVector<Step> steps;
};

/// The stage's lanes and parts must be set, but none of its values placed yet.
Demand demandOf(plan::StageOp stage);
Demand demandOf(plan::GemmOp gemm);

} // namespace kgen::codegen
