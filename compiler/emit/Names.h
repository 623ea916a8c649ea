// Makes a spec's names and text safe to put into C.
#pragma once

#include "compiler/Artifact.h"

namespace kgen::emit {

bool isIdentifier(llvm::StringRef text);

/// The fields of an argument struct. Each has its name in the spec, with `_` added while that is a
/// keyword, a common macro or another field.
struct FieldNames {
  explicit FieldNames(const CompiledKernel &kernel);

  std::vector<std::string> parameters;
  std::vector<std::string> tensors; ///< A tensor's further fields are this, and a suffix.
};

/// "_stride", "_strides", "_height" or "_given". Empty for an argument that has no such field.
llvm::StringRef suffixOf(runtime::ArgumentKind kind, const TensorInfo &tensor);

/// One line that can stand inside any kind of comment, whatever `text` held.
std::string commentLine(llvm::StringRef text);

/// A block comment, one line for each of `text`, with a last newline. Empty for no text.
std::string blockComment(llvm::StringRef text, llvm::StringRef indent = "");

/// With its quotes. Plain ASCII.
std::string stringLiteral(llvm::StringRef text);

} // namespace kgen::emit
