// Tells a slip of the fingers from a different name. Closeness alone does not: log2, sinh, selu and
// u32 are each one letter from a name that means something else.
#pragma once

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"

#include <string>

namespace kgen::frontend {

/// "did you mean 'x'?", or nothing if `name` is a typo of no candidate.
std::string suggest(llvm::StringRef name, llvm::ArrayRef<llvm::StringRef> candidates);

} // namespace kgen::frontend
