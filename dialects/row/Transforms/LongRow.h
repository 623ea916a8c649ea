// A row that is too long to read more often than one must, as short pieces.
#pragma once

#include "dialects/row/Transforms/Graph.h"

namespace kgen::row {

class LongRow {
public:
  /// A piece is what one lane reads at once.
  static constexpr int64_t pieceLength = KthOp::pieceLength;

  /// With `spreads`, many groups share the row, and a launch of their own passes on their results.
  LongRow(GraphBuilder &b, int64_t length, SizeAttr live, SizeAttr livePieces, bool spreads);

  Shape shape() const { return {pieces, pieceLength}; }
  /// The row in that shape. It may end in padding.
  mlir::Value cut(mlir::Value row) const;
  /// Of a value in that shape: the same, with `filler` for the padding within a live piece.
  mlir::Value fillLastPiece(mlir::Value value, mlir::Value filler) const;
  /// For each piece, whether it has any live element. `shape` has that many places.
  mlir::Value isLive(llvm::ArrayRef<int64_t> shape) const;
  /// What the elements of each live piece combine to.
  mlir::Value reducePieces(Combiner combiner, mlir::Value value, mlir::Value neutral) const;
  /// A result for the whole row, as later launches see it.
  mlir::Value passOn(mlir::Value result) const;
  /// The reduction of the whole row.
  mlir::Value reduce(Combiner combiner, mlir::Value row) const;

private:
  mlir::Value isBeforeEnd(mlir::Value positions) const;

  GraphBuilder &b;
  int64_t length;
  int64_t pieces;
  SizeAttr live;
  SizeAttr livePieces; ///< If null, every piece is worked on.
  bool spreads;
};

} // namespace kgen::row
