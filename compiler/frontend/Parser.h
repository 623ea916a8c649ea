// From text to syntax. Both functions take normalised text, which must outlive their result.
#pragma once

#include "compiler/frontend/Syntax.h"

namespace kgen::frontend {

ParsedFile parseFile(llvm::StringRef text, uint32_t file);

/// Text that is one expression, such as the value of a `-D`.
Choices parseValue(llvm::StringRef text, uint32_t file);

} // namespace kgen::frontend
