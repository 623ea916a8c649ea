// Bounds on integer values, so that most of them need only 32 bits and no index check.
#pragma once

#include "dialects/row/IR/Row.h"

namespace kgen::row {

struct Range {
  int64_t least = std::numeric_limits<int64_t>::min();
  int64_t most = std::numeric_limits<int64_t>::max();

  bool isWithin(int64_t low, int64_t high) const { return least >= low && most <= high; }
  bool fits32Bits() const { return llvm::isInt<32>(least) && llvm::isInt<32>(most); }
};

/// The least and the most of an op's result, where a later level has made the op.
inline constexpr llvm::StringLiteral rangeAttribute = "row.range";

class IntegerRanges {
public:
  explicit IntegerRanges(mlir::Operation *root);

  Range of(mlir::Value value) const { return ranges.lookup(value); }

  /// The smallest storage that holds every element of `value` exactly as it is computed.
  Storage storageFor(mlir::Value value) const;

  /// Lets `op` stand for `value` in later analyses.
  void passOn(mlir::Value value, mlir::Operation *op) const;

private:
  Range infer(mlir::Operation *op) const;
  Range infer(MapOp op) const;

  llvm::DenseMap<mlir::Value, Range> ranges;
};

} // namespace kgen::row
