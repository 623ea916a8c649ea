// Building and querying graphs of row ops.
#pragma once

#include "dialects/row/IR/Row.h"

namespace kgen::row {

using Shape = llvm::SmallVector<int64_t, 4>;

/// A shape as seen from one axis: what precedes it, its length, and what follows.
struct AroundAxis {
  AroundAxis(llvm::ArrayRef<int64_t> shape, int64_t axis);
  int64_t outer = 1;
  int64_t length = 1;
  int64_t inner = 1;
};

Shape denseStrides(llvm::ArrayRef<int64_t> shape);

/// Whether the view keeps every element at its row-major position.
bool isReshape(ViewOp view);

mlir::Value skipReshapes(mlir::Value value);
mlir::Value skipViews(mlir::Value value);

/// Whether each element depends only on the operands' elements at the same position.
inline bool isPointwise(mlir::Operation *op) { return llvm::isa<MapOp, RoundOp>(op); }

/// The op that computes `value`, if it applies `fn`.
MapOp definingMap(mlir::Value value, Fn fn);

/// The values that `op` reads, including those its body takes from outside.
llvm::SmallVector<mlir::Value> inputsOf(mlir::Operation *op);

/// The ops that `roots` depend on. The walk does not pass a value for which `stop` holds.
llvm::SetVector<mlir::Operation *> coneOf(llvm::ArrayRef<mlir::Value> roots,
                                          llvm::function_ref<bool(mlir::Value)> stop = nullptr);

/// Merges equal ops and erases unused ones.
void removeRedundancy(mlir::Operation *root);

/// The spec's name for a canonical op's result, or null, and its location without that name.
mlir::StringAttr nameOf(mlir::Operation *op);
mlir::Location placeOf(mlir::Operation *op);

/// Builds ops in front of the one that they will replace.
class GraphBuilder : public mlir::ImplicitLocOpBuilder {
public:
  explicit GraphBuilder(mlir::Operation *op) : ImplicitLocOpBuilder(placeOf(op), op), old(op) {}

  mlir::Value view(mlir::Value input, llvm::ArrayRef<int64_t> shape,
                   llvm::ArrayRef<int64_t> strides, int64_t offset = 0);
  mlir::Value reshape(mlir::Value input, llvm::ArrayRef<int64_t> shape);
  /// Each element's position along `axis`.
  mlir::Value positions(llvm::ArrayRef<int64_t> shape, int64_t axis);
  mlir::Value full(llvm::ArrayRef<int64_t> shape, mlir::Type kind, double value);
  mlir::Value integers(llvm::ArrayRef<int64_t> shape, int64_t value);
  /// What changes no reduction of numbers.
  mlir::Value neutral(llvm::ArrayRef<int64_t> shape, mlir::Type kind, Combiner combiner);
  /// `input` in each place of the trailing axes that `shape` adds to its own.
  mlir::Value stretchOver(mlir::Value input, llvm::ArrayRef<int64_t> shape);
  mlir::Value map(Fn fn, mlir::ValueRange inputs);
  mlir::Value reduce(Combiner combiner, mlir::Value input, int64_t axis, SizeAttr live = {});
  mlir::Value tally(mlir::Value ids, int64_t bins, mlir::Value terms = {},
                    mlir::Value matters = {});
  /// Along the middle of three axes. Blocks keep the work linear and the error small.
  mlir::Value runningSums(mlir::Value x);
  mlir::Value concat(mlir::Value first, mlir::Value second, int64_t axis);

  /// Erases the old op, and passes its uses and its name to `value`, reshaped to fit.
  void replaceWith(mlir::Value value);

private:
  mlir::Operation *old;
};

} // namespace kgen::row
