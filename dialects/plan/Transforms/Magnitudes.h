#pragma once

#include "dialects/row/IR/Row.h"

namespace kgen::plan {

/// Upper bounds on the floats that are never negative. A NaN counts as within any bound.
class Magnitudes {
public:
  explicit Magnitudes(row::KernelOp kernel) { visit(*kernel.getBody()); }

  /// Nothing if the value may be negative. The bound may be infinite.
  std::optional<double> boundOf(mlir::Value value) const { return bounds.lookup(value); }

private:
  void visit(mlir::Block &block);
  void visit(row::RepeatOp repeat);
  std::optional<double> infer(mlir::Operation *op) const;
  bool isAtMost(mlir::Value part, mlir::Value whole, llvm::ArrayRef<int64_t> strides,
                int stepsLeft) const;

  llvm::DenseMap<mlir::Value, std::optional<double>> bounds;
};

/// Whether each element's sign bit is clear, a NaN's too.
bool hasClearSign(mlir::Value value);

} // namespace kgen::plan
