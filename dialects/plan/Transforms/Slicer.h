// Rewrites a graph so that it computes one piece of each value: one of equal runs of its elements.
#pragma once

#include "dialects/row/Transforms/Graph.h"

#include <optional>

namespace kgen::plan {

class Slicer {
public:
  /// Finds how each op behind `roots` would be cut. The ops must be of one block.
  Slicer(llvm::ArrayRef<mlir::Value> roots, int64_t pieces);

  /// The values that a piece reads from in other ways than piece by piece.
  llvm::ArrayRef<mlir::Value> wholeValues() const { return whole.getArrayRef(); }
  /// Builds the piece of each root.
  llvm::SmallVector<mlir::Value> build();

private:
  /// A view of one piece of its input, or of all of it.
  struct CutView {
    row::Shape shape, strides;
    bool readsWhole = true;
  };
  std::optional<CutView> cut(row::ViewOp view) const;
  /// The operands whose pieces give the op's. Nothing if there is no such set.
  std::optional<mlir::OperandRange> cutOperands(mlir::Operation *op) const;
  row::Shape pieceShape(mlir::Value value) const;
  mlir::Value build(mlir::Operation *op) const;

  llvm::SmallVector<mlir::Value> roots;
  int64_t pieces;
  llvm::SmallVector<mlir::Operation *> ops; ///< That are needed in pieces, in order.
  llvm::SetVector<mlir::Value> whole;
  llvm::DenseMap<mlir::Value, mlir::Value> built;
};

/// Whether a lookup or a store of so many elements is of one whole row, in order.
template <class Op>
bool coversOneRow(Op op, int64_t size) {
  return size == op.getTensor().getElementCount() &&
         llvm::all_of(op.getIds(), [](mlir::Value ids) { return row::sizeOf(ids) == 1; });
}

} // namespace kgen::plan
