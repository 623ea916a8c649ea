// The safetensors file format.
#pragma once

#include "compiler/tensors/HostTensor.h"

#include "llvm/Support/raw_ostream.h"

#include <filesystem>

namespace kgen {

using Metadata = std::map<std::string, std::string, std::less<>>;

struct TensorFile {
  std::string name; ///< For messages.
  TensorMap tensors;
  Metadata metadata;
  Metadata unsupported; ///< The name and dtype of each tensor whose type is no ElementType.
};

/// Maps the file copy-on-write; the tensors keep the mapping alive. A pipe is read instead.
/// Throws an InputError that gives the cause if the file is unreadable, truncated or inconsistent.
TensorFile readSafetensors(const std::filesystem::path &path);

/// The same, from a copy of `bytes`.
TensorFile parseSafetensors(llvm::StringRef bytes, llvm::StringRef name);

/// The same tensors give the same bytes. The caller checks the stream for errors.
void writeSafetensors(llvm::raw_ostream &stream, const TensorMap &tensors,
                      const Metadata &metadata = {});

/// Replaces the file at once, or throws an InputError and leaves it as it was.
void writeSafetensors(const std::filesystem::path &path, const TensorMap &tensors,
                      const Metadata &metadata = {});

} // namespace kgen
