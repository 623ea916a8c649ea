// What a scheduled stage or GEMM asks of a device, counted from its plan. No device's speed is
// here.
#pragma once

#include "dialects/plan/IR/Plan.h"

#include "llvm/ADT/MapVector.h"

namespace kgen::codegen {

/// `plan::costOf` gives this much to a division or a transcendental function.
inline constexpr int64_t slowCost = 12;

/// One loop over a row: a reduction, a selection, or the stores of one size.
struct Step {
  mlir::Location place;
  double instructions = 0;
  double bytesAgain = 0;
};

struct Demand {
  plan::Grid grid;
  int64_t threads = 1;
  bool hasShortTiles = false; ///< Whether a group with fewer tokens than its tile does less.
  double busyShare = 1;       ///< Of the groups. The others lie past a run-time length.

  // Of one subgroup, from its group's start to its end.
  double instructions = 0;
  double slowInstructions = 0; ///< Divisions and transcendental functions.
  double ranking = 0;          ///< Of `instructions`, those that select.
  double narrowings = 0;       ///< Elements that a lane rounds to f8e4m3.
  double scattered = 0;        ///< Elements that it takes from a place that is computed.
  double accesses = 0;         ///< Loads and stores.
  double extraLines = 0;       ///< Cache lines that those touch in part, since teams are narrow.
  double waits = 0;            ///< For memory, one after another.
  double exchanges = 0;        ///< Between lanes, likewise.
  double barriers = 0;
  double heldWords = 0;  ///< That a lane has loaded and must keep.
  double keptValues = 0; ///< That it has computed in one loop and uses in another.

  // The same, in a GEMM.
  double products = 0; ///< Multiply-adds that it issues, for padding and for each term too.
  double weightLoads = 0, operandLoads = 0, localAccesses = 0, sumStores = 0, prefetches = 0;
  double stepWaits = 0; ///< For the loads of a turn of its loop, which may be several steps.
  double sumWords = 0;  ///< That a lane accumulates.
  double stepWords = 0, turnWords = 0; ///< That it loads.

  // Of one token.
  double bytes = 0;          ///< Read for the first time, or written.
  double bytesAgain = 0;     ///< Read once more by the same team, long after the first time.
  double cachedBytes = 0;    ///< That another team reads at about the same time.
  double workspaceBytes = 0; ///< Of `bytes`.
  double cachedStores = 0;   ///< Of `bytes`, the outputs that are not streamed.
  llvm::MapVector<row::TensorAttr, double> bytesRead; ///< Of `bytes`, but for the workspace's.
  double operations = 0;                              ///< If each element were computed once.
  double slowOperations = 0, rankingOperations = 0;   ///< Of those.
  double multiplyAdds = 0;                            ///< Of a GEMM.

  double sharedBytes = 0; ///< That the call reads once for all tokens.
  llvm::SmallVector<Step> steps;

  bool hasMatrixLoop() const { return sumWords > 0; }
  void addBytes(row::TensorAttr tensor, double count, bool isRead);
};

double bytesOf(row::TensorAttr tensor, double elements);

/// The stage's lanes and parts must be set, but none of its values placed yet.
Demand demandOf(plan::StageOp stage);
Demand demandOf(plan::GemmOp gemm);

} // namespace kgen::codegen
