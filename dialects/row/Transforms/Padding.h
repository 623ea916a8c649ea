// Which elements of a value are padding, so that a loop over it can stop short.
#pragma once

#include "dialects/row/IR/Row.h"

namespace kgen::row {

/// Of each `period` elements in row-major order, only the first `live` are not padding.
struct Bound {
  int64_t period;
  SizeAttr live;

  bool operator==(const Bound &) const = default;
};

using Bounds = llvm::SmallVector<Bound, 2>;

/// Null if there is none of that period.
SizeAttr liveOf(llvm::ArrayRef<Bound> bounds, int64_t period);

/// Of what the store writes.
Bounds boundsOf(StoreOp store);
/// How many of so many equal pieces of the store's place are not padding. Null if all are, or if
/// the padding starts within a piece.
SizeAttr livePiecesOf(StoreOp store, int64_t pieces);

/// It may miss padding, but never claims any that is not.
class Padding {
public:
  /// Ops must be added in order.
  void add(mlir::Operation *op);
  void addReduction(mlir::Value result, mlir::Value input, int64_t axis);
  void alias(mlir::Value value, mlir::Value same) { known.insert_or_assign(value, of(same)); }
  Bounds of(mlir::Value value) const { return known.lookup(value); }

private:
  Bounds infer(mlir::Operation *op) const;
  Bounds infer(ViewOp op) const;

  llvm::DenseMap<mlir::Value, Bounds> known;
};

} // namespace kgen::row
