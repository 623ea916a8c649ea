// The first line of an imported file is a checksum of the rest, which tells whether it was edited.
#pragma once

#include "llvm/ADT/StringRef.h"

namespace kgen::import {

std::string stamped(llvm::StringRef text);

/// Whether `text` is as an import wrote it, but for its line ends and a byte-order mark.
bool isUnedited(llvm::StringRef text);

} // namespace kgen::import
