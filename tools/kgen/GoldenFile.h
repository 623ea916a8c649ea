// A call's inputs and outputs, stored as safetensors. docs/commands.md describes the format.
#pragma once

#include "compiler/tensors/Binding.h"

namespace kgen {

/// What `kgen golden record` notes about a file. All of it is empty for one from elsewhere.
struct GoldenOrigin {
  std::string kernel;
  std::vector<std::string> defines; ///< Each `-D` that applied, as NAME=VALUE.
  std::string target;
  std::string variant;
  std::string specHash;
};

std::string goldenFileBytes(const GoldenOrigin &origin, const KernelInputs &inputs,
                            const TensorMap &outputs);

/// Throws an InputError if the file is in a format that this kgen does not know.
GoldenOrigin originOf(const TensorFile &file);

/// The outputs that the file holds, under their declared names. Throws an InputError for none.
TensorMap expectedOutputs(row::KernelOp kernel, const TensorFile &file);

} // namespace kgen
