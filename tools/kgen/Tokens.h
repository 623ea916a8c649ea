// Makes calls of any length from a few tokens. A token's outputs depend on it alone, so theirs
// follow from those of the few.
#pragma once

#include "compiler/tensors/Binding.h"
#include "dialects/row/IR/TokenDependence.h"

namespace kgen {

/// Each per-token tensor's `count` rows from `first` on, going round to row 0 at the end.
TensorMap cycleTokens(row::KernelOp kernel, const TensorMap &tensors, int64_t first, int64_t count);

inline KernelInputs cycleTokens(row::KernelOp kernel, const KernelInputs &inputs, int64_t first,
                                int64_t count) {
  return {count, cycleTokens(kernel, inputs.tensors, first, count), inputs.sizes, inputs.omitted};
}

} // namespace kgen
