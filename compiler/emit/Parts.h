// The writers of each kind of file in a vendored folder.
#pragma once

#include "compiler/emit/Descriptor.h"
#include "compiler/emit/Emit.h"

namespace kgen::emit {

/// The kgen version, the spec's hash and the options, on one line.
std::string stampOf(const Library &library);

/// The file that holds a variant's code.
std::string codeFileOf(const Library &library, const CompiledKernel &kernel,
                       const Variant &variant);
std::string nativeFileOf(const NativeBinary &native);

/// A function of a generated header.
struct Function {
  std::string comment;
  std::string name;
  std::string parameters;
  std::string body; ///< One call of the runtime.
  std::string result = "kgen_status";
};
std::vector<Function> functionsOf(const CompiledKernel &kernel);
/// What a header's function or variable links to.
std::string linkerName(const CompiledKernel &kernel, const std::string &name);

std::string headerText(const Library &library);
/// The descriptors, the GPU code and the header's functions.
std::string tablesText(const Library &library);
std::string manifestText(const Library &library, llvm::ArrayRef<OutputFile> files);

/// The runtime's public headers, and its sources joined into a few files.
std::vector<OutputFile> runtimeFiles();

} // namespace kgen::emit
