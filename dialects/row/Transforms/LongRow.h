// A row that is too long for one team to take at once, as pieces.
#pragma once

#include "dialects/row/Transforms/Graph.h"

namespace kgen::row {

class LongRow {
public:
  /// Of a piece that one lane reads at once.
  static constexpr int64_t laneLength = 16;

  /// With `spreads`, many groups share the row, and a launch of their own passes on their results.
  LongRow(GraphBuilder &b, int64_t length, SizeAttr live, int64_t pieceLength, bool spreads);

  Shape shape() const { return {pieces, pieceLength}; }
  /// The row in that shape. It may end in padding, which is the scalar `filler` past its capacity.
  mlir::Value cut(mlir::Value row, mlir::Value filler = {}) const;
  /// Of a value in that shape: the same, with `filler` for the padding within a live piece.
  mlir::Value fillLastPiece(mlir::Value value, mlir::Value filler) const;
  /// The row in that shape, with `filler` for all the padding within a live piece.
  mlir::Value cutAndFill(mlir::Value row, mlir::Value filler) const;
  /// For each piece, whether it has any live element. `shape` has that many places.
  mlir::Value isLive(llvm::ArrayRef<int64_t> shape) const;
  /// What the elements of each live piece combine to.
  mlir::Value reducePieces(Combiner combiner, mlir::Value value, mlir::Value neutral) const;
  /// A row with equally many results for each piece, as later launches see it.
  mlir::Value passOnEach(mlir::Value results) const;
  /// Of such a row: the same, with `filler` for the pieces that are not live.
  mlir::Value fillDeadPieces(mlir::Value results, mlir::Value filler) const;
  /// What one result for each live piece combines to.
  mlir::Value combine(Combiner combiner, mlir::Value results) const;
  /// A result for the whole row, as later launches see it.
  mlir::Value passOn(mlir::Value result) const;
  /// The reduction of the whole row.
  mlir::Value reduce(Combiner combiner, mlir::Value row) const;

private:
  mlir::Value isBefore(mlir::Value positions, SizeAttr end) const;
  SizeAttr livePartOf(mlir::Value results) const;

  GraphBuilder &b;
  int64_t length;
  int64_t pieceLength;
  int64_t pieces;
  SizeAttr live;
  SizeAttr livePieces; ///< If null, every piece is worked on.
  bool spreads;
};

} // namespace kgen::row
