// Sizes and costs that planning and lowering must agree on.
#pragma once

#include "dialects/plan/IR/Plan.h"
#include "dialects/plan/Transforms/Machine.h"

namespace kgen::plan {

/// Elements up to which one lane's share of a value is written out, and so stays in registers.
int64_t unrollLimit(const Machine &machine);

/// The most picks that a lane keeps in a sorted list of registers.
inline constexpr int64_t longestPickList = 16;

/// Whether lanes must work together to compute the op, so that it cannot be redone at each use.
bool isCollective(mlir::Operation *op);

/// Whether a `topk` or `best` takes the fast route, through sorted lists.
bool usesPickLists(mlir::Operation *op, const Machine &machine);

/// Instructions that one element of the op's result costs, roughly.
int64_t costOf(mlir::Operation *op);

/// Consecutive elements that fill a lane's widest load, for the kernel's narrowest long tensor.
int64_t naturalRun(row::KernelOp kernel, const Machine &machine);

/// The longest run, up to `run`, that divides `length` and leaves work for `lanes` lanes.
int64_t fitRun(int64_t run, int64_t length, int64_t total, int64_t lanes);

/// A few long rows are swept side by side, so that they share what they load.
int64_t rowsSweptTogether(llvm::ArrayRef<int64_t> shape);

/// What a set of ops asks of the team that runs them.
struct Workload {
  void add(mlir::Operation *root);
  void addStore(row::TensorAttr tensor);

  int64_t largestStore = 0;
  int64_t longestStoredRow = 0;
  int64_t largestCollective = 0; ///< Elements that one of them reads.
  int64_t largestSerial = 0;     ///< Results of one short reduction.
  bool selects = false;
  bool updatesInPlace = false;
  int64_t operations = 0;

  int64_t largest() const { return std::max(largestStore, largestCollective); }
};

/// How FMA code lays a contraction's outputs over a subgroup: each vector holds `outputs`
/// outputs for `depth` consecutive terms, so that few lanes idle.
struct FmaTile {
  FmaTile(ContractionOp op, const Machine &machine);
  int64_t depth = 1;
  int64_t outputs = 1;
  int64_t vectors = 1; ///< In one block of accumulators, for each token.
  int64_t blocks = 1;
};

/// Outputs that one matrix tile yields, and the tiles that cover them all.
int64_t outputsPerTile(ContractionOp op, const Machine &machine);
int64_t outputTiles(ContractionOp op, const Machine &machine);

int64_t packedBytes(ContractionOp op, const Machine &machine);

/// A stage's groups: ceil(tokens / tokensPerTile) * groupsPerTile.
struct Grid {
  int64_t tokensPerTile = 1;
  int64_t groupsPerTile = 1;
};
Grid gridOf(mlir::Operation *stage, const Machine &machine);

} // namespace kgen::plan
