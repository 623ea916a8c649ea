// What a kernel does with each input, as far as that tells which values make a good test.
#pragma once

#include "dialects/row/IR/Row.h"

namespace kgen::interpreter {

struct InputUse {
  int64_t indexBound = 0;       ///< If not 0, it indexes an axis of this length.
  int64_t contractedLength = 0; ///< If not 0, it enters a contraction of this length.
  bool isTokenCount = false;    ///< It is compared with `row()`.
  bool mustBePositive = false;  ///< It enters a logarithm or a root.
};

llvm::DenseMap<row::TensorAttr, InputUse> findInputUses(row::KernelOp kernel, int64_t tableHeight);

} // namespace kgen::interpreter
