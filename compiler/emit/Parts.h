// The writers of each kind of file in a vendored folder.
#pragma once

#include "compiler/emit/Descriptor.h"
#include "compiler/emit/Emit.h"

namespace kgen::emit {

/// The kgen version, the spec's hash and the options, on one line.
std::string stampOf(const Library &library);
/// Without the hash, for a file that should outlast changes to other kernels.
std::string lastingStampOf(const Library &library);

/// One for each entry point.
std::vector<KernelCases> entryPointsOf(const Library &library);
/// Each parameter's value, or all that it was built for.
std::vector<std::pair<std::string, std::string>> builtParametersOf(const CompiledKernel &kernel);

/// The file that holds a variant's code.
std::string codeFileOf(const Library &library, const CompiledKernel &kernel,
                       const Variant &variant);
std::string nativeFileOf(const NativeBinary &native);
/// What the file of a GPU variant holds.
std::string codeTextOf(const Library &library, const Variant &variant);

/// The file that finds the folder for the assembler. It says why it has this name.
constexpr const char *wayFinder = "kge";

/// What follows a kernel's symbol in the names of its own sources. Only NAME.cpp and NAME.ref.cpp
/// end in .cpp, for builds that compile every such file, or those two by name.
constexpr const char *headerEnding = ".kernel.h";
constexpr const char *tablesEnding = ".kernel.inc";
constexpr const char *referenceEnding = ".ref.inc";

/// As the manifest spells them, and after their prefix the enumerators.
inline std::string_view nameOf(kgen_operation operation) {
  constexpr std::string_view names[] = {"constant", "parameter", "add",     "multiply",
                                        "divide",   "modulo",    "at_least"};
  return names[operation];
}
inline std::string_view nameOf(kgen_parameter_kind kind) {
  constexpr std::string_view names[] = {"integer", "boolean", "type", "float"};
  return names[kind];
}

/// A function of a generated header.
struct Function {
  std::string comment;
  std::string name;
  std::string parameters;
  std::string body; ///< One call of the runtime.
  std::string result = "kgen_status";
};
std::vector<Function> functionsOf(KernelCases cases);
/// What a header's function or variable links to.
std::string linkerName(KernelCases cases, const std::string &name);

std::string headerText(const Library &library);
/// The part of headerText() that is about one kernel.
std::string headerText(const Library &library, KernelCases cases);
/// NAME.cpp, and for each kernel its descriptor, its GPU code and its header's functions.
std::vector<OutputFile> tableFilesOf(const Library &library);
/// The library's name, as CMake can spell it.
std::string cmakeNameOf(const Library &library);
bool fitsCmakeName(char c);
std::string folderCmakeText();
std::string libraryCmakeText(const Library &library, llvm::ArrayRef<OutputFile> files);
std::string manifestText(const Library &library, llvm::ArrayRef<OutputFile> files);

/// The runtime's public headers, and its sources joined into a few files.
std::vector<OutputFile> runtimeFiles();

} // namespace kgen::emit
