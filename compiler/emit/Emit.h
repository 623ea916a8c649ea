// From compiled kernels to the files of the folder that an engine vendors.
#pragma once

#include "compiler/Artifact.h"

namespace kgen {

struct OutputFile {
  std::string path; ///< Relative to the folder.
  std::string bytes;
};

/// The kernel's symbol, and in a family the case's number.
std::string fileStemOf(const CompiledKernel &kernel);

/// What a device's own compiler made of an xpu variant's SPIR-V.
struct NativeBinary {
  std::string stem;    ///< From fileStemOf().
  std::string variant; ///< Such as "dpas".
  std::string device;  ///< Such as "bmg".
  std::string bytes;
};

/// The kernels of one spec, with one set of parameters.
struct Library {
  std::string name;     ///< From libraryName(): it names the files and the CMake target.
  std::string specFile; ///< Without its folder, so that the output does not depend on it.
  std::string specHash; ///< SHA-256, in hex, of the spec and its imports.
  /// The options that affect the output, such as {"-t", "cpu,ref", "-D", "E=128"}.
  std::vector<std::string> options;
  std::vector<CompiledKernel> kernels; ///< A family's cases follow each other.
  std::vector<NativeBinary> natives;
  bool torch = false;       ///< Also register each kernel as a PyTorch op.
  bool inlinesCode = false; ///< The sources spell out the GPU code, and do not read its files.
};

/// A kernel's symbol under `--name PREFIX`: PREFIX_kernel, or the kernel's name for no prefix.
/// Throws UsageError if the prefix is not an identifier.
std::string kernelSymbol(llvm::StringRef prefix, llvm::StringRef kernel);

/// NAME, or PREFIX_NAME, for a spec at some/path/NAME.kgen. Throws InputError if files of that name
/// would hide a system header or the runtime.
std::string libraryName(llvm::StringRef prefix, llvm::StringRef specPath);

/// Every file of a folder that holds these libraries, sorted by path. The files that libraries
/// share do not depend on them, so separate builds can write to one folder. Throws InputError if
/// two libraries would define one file or symbol.
std::vector<OutputFile> emitFolder(llvm::ArrayRef<Library> libraries);

/// What a later build needs to know of a library in its folder.
struct ManifestSummary {
  std::string specFile;
  std::vector<std::string> files; ///< The library's own, other than the manifest.
  std::vector<std::string> symbols;
};

/// Empty if the text is not a manifest.
std::optional<ManifestSummary> readManifest(llvm::StringRef manifest);

} // namespace kgen
