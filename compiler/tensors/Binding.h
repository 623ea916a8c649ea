// Matches named tensors to a kernel's declarations.
#pragma once

#include "compiler/tensors/Safetensors.h"
#include <set>

namespace kgen {

/// Everything that one call reads: each `in`, `weight` and `inout`, with its declared type and
/// shape. The token axis or a table's height comes first, and a scalar has rank 0. An optional
/// tensor may be missing.
struct KernelInputs {
  int64_t tokens = 0;
  TensorMap tensors;
  std::map<std::string, int64_t> sizes = {}; ///< The value of each range.
  std::set<std::string> omitted = {};        ///< The optional `out`s that the call leaves out.

  bool has(row::TensorAttr tensor) const {
    std::string name = tensor.getName().str();
    return tensor.getRole() == row::Role::Out ? !omitted.contains(name) : tensors.contains(name);
  }
};

struct BindOptions {
  /// The token count of a kernel that has no per-token input. Without it, that is taken from a
  /// tensor in the file that is named like an output, and is otherwise 1.
  std::optional<int64_t> tokens;
  /// Also takes a tensor of another type, if the declared type holds each of its values exactly.
  bool convertExactly = false;
};

/// Finds the kernel's inputs by name, ignores other tensors and copies nothing. Throws an
/// InputError for one that is missing, or of the wrong type or shape.
KernelInputs bindInputs(row::KernelOp kernel, const TensorFile &file,
                        const BindOptions &options = {});

/// The declared shape, after `leading` if the tensor is per token or a table.
std::vector<int64_t> fullShape(row::TensorAttr tensor, int64_t leading);

/// Each `out`, zeroed, and a copy of each `inout`, unless the call leaves it out.
TensorMap allocateOutputs(row::KernelOp kernel, const KernelInputs &inputs);

} // namespace kgen
