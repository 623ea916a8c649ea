// What the passes that make layouts and buffers share.
#pragma once

#include "dialects/plan/IR/Plan.h"
#include "dialects/row/Transforms/Padding.h"

namespace kgen::plan {

/// Consecutive elements that fill a lane's share of a row, for the narrowest long tensor.
int64_t naturalVector(llvm::ArrayRef<row::TensorAttr> tensors, TargetAttr target);

/// The widest vector, up to `vector`, that divides `length` and leaves work for `lanes` lanes.
int64_t fitVector(int64_t vector, int64_t length, int64_t total, int64_t lanes);

/// 1, unless the shape has at most `most` rows, and they are long.
int64_t rowsSweptTogether(llvm::ArrayRef<int64_t> shape, int64_t most);

/// The rows of the layout that are not all padding, or null if the bounds do not say.
row::SizeAttr liveRowsOf(LayoutAttr layout, llvm::ArrayRef<row::Bound> bounds);

/// `value` with that layout or packing, or with none.
mlir::Value convert(mlir::ImplicitLocOpBuilder &b, mlir::Value value, mlir::Attribute encoding);

/// Local memory whose rows are `pitch` elements apart.
mlir::Value localBuffer(mlir::ImplicitLocOpBuilder &b, mlir::Type element, int64_t rows,
                        int64_t columns, int64_t pitch);

} // namespace kgen::plan
