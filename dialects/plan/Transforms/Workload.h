// What ops ask of the team that runs them.
#pragma once

#include "dialects/plan/IR/Plan.h"
#include "dialects/row/Transforms/Padding.h"

namespace kgen::plan {

/// Whether lanes must work together to compute the op, so that it cannot be redone at each use.
bool isCollective(mlir::Operation *op);

/// Whether each element of the result depends only on the operands' at its row-major position.
bool isElementwise(mlir::Operation *op);

/// Instructions that one element of the op's result costs, roughly.
int64_t costOf(mlir::Operation *op);

/// Whether it overwrites what its stage may still read.
bool isUpdate(row::StoreOp store);

/// Whether two stores that are equally late have one loop.
bool shareSweep(row::StoreOp a, row::StoreOp b);

/// Follows the padding through a stage's buffers and reductions too.
struct Padding : row::Padding {
  explicit Padding(StageOp stage);
};

/// A length that is known only at run time is seldom near its most.
inline constexpr int64_t mostOverUsual = 4;

struct Workload {
  Workload() = default;
  explicit Workload(mlir::Operation *root) { add(root); }

  void add(mlir::Operation *root);
  int64_t largest() const { return std::max(largestStore, largestCollective); }

  /// Of a length in these figures.
  int64_t usual(int64_t length) const {
    return stopsShort ? std::max<int64_t>(length / mostOverUsual, 1) : length;
  }

  int64_t largestStore = 0;
  int64_t longestStoredRow = 0;
  int64_t largestCollective = 0; ///< Elements that one of them reads.
  int64_t largestSerial = 0;     ///< Results of one short reduction.
  int64_t longestSerialRun = 1;  ///< Neighbours that a wide one folds into each result.
  int64_t longestSelection = 0;  ///< Elements of one row.
  bool selects = false;
  bool updatesInPlace = false;
  bool stopsShort = false;
  int64_t operations = 0;
};

} // namespace kgen::plan
