// What a kernel does with each input, as far as that tells which values make a good test.
#pragma once

#include "dialects/row/IR/Row.h"

namespace kgen::interpreter {

struct InputUse {
  int64_t indexBound = 0;       ///< If not 0, it indexes an axis of this length.
  int64_t contractedLength = 0; ///< If not 0, it enters a contraction of this length.
  bool isTokenCount = false;    ///< It is compared with `row()`.
  bool mustBePositive = false;  ///< It enters a logarithm or a root.
  int64_t slotCount = 0;        ///< If not 0, it picks one of so many places that tokens write.
  int64_t shareCount = 0; ///< If not 0, it is one of so many weights that should sum to about 1.
  bool isShare = false;   ///< It is compared with a sum of such weights.
};

/// A table that is written has room for each token's rows, and some to spare.
int64_t heightFor(row::KernelOp kernel, row::TensorAttr table, int64_t tokens);

llvm::DenseMap<row::TensorAttr, InputUse> findInputUses(row::KernelOp kernel, int64_t tokens);

} // namespace kgen::interpreter
