// What the row ops compute, in f64.
#pragma once

#include "tools/judge/Array.h"

namespace kgen::interpreter {

/// A shape seen as [outer, length, inner] around one axis.
struct Split {
  int64_t outer, length, inner;

  Split(llvm::ArrayRef<int64_t> shape, size_t axis);
  Split(int64_t outer, int64_t length, int64_t inner)
      : outer(outer), length(length), inner(inner) {}
};

Elements map(row::Fn fn, Kind kind, llvm::ArrayRef<Array> operands);
Elements concat(row::ConcatOp op, llvm::ArrayRef<Array> operands);
/// With `idsPerRow`, each outer row has its own run of `ids`; otherwise all share them.
Elements gather(const Array &input, Kind kind, Split split, const Array &ids, bool idsPerRow);
Elements reduce(row::Combiner combiner, const Array &input, Kind kind, Split split);
Elements cumsum(const Array &input, Kind kind, Split split);
/// With `squared`, sums the squares of the products.
Elements matmul(row::MatmulOp op, const Array &lhs, const Array &rhs, bool squared);
Elements isIn(const Array &input, const Array &set, Kind kind);
/// Of each row of `length` elements. `weights` is empty for a plain rank.
Elements kth(const Array &input, Kind kind, int64_t length, const Array &ranks,
             const Array &weights);
Element combine(row::Combiner combiner, Kind kind, Element a, Element b);

/// The row-major position in an array of that `shape` of each element that a store or a lookup
/// takes, given its `ids`. -1 where an id is out of range.
std::vector<int64_t> positionsOf(mlir::Operation *op, llvm::ArrayRef<int64_t> shape,
                                 llvm::ArrayRef<Array> ids);

} // namespace kgen::interpreter
