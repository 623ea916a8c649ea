// Makes a spec's names and text safe to put into C.
#pragma once

#include "compiler/Artifact.h"

namespace kgen::emit {

bool isIdentifier(llvm::StringRef text);

/// Each tensor's field in the argument struct: its name, with `_` added while that is a keyword, a
/// common macro or another field. A stride or height is that plus "_stride" or "_height".
std::vector<std::string> fieldNames(llvm::ArrayRef<TensorInfo> tensors);

/// "_stride", "_height", or empty for a tensor with one field.
llvm::StringRef secondFieldSuffix(const TensorInfo &tensor);

/// One line that can stand inside any kind of comment, whatever `text` held.
std::string commentLine(llvm::StringRef text);

/// A block comment, one line for each of `text`, with a last newline. Empty for no text.
std::string blockComment(llvm::StringRef text, llvm::StringRef indent = "");

/// With its quotes. Plain ASCII.
std::string stringLiteral(llvm::StringRef text);

} // namespace kgen::emit
