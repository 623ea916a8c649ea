// Cuts a failing spec down to a few lines.
#pragma once

#include "llvm/ADT/STLFunctionalExtras.h"

#include <string>

namespace kgen::fuzz {

/// `spec` has one statement on each line, as generated ones do. `stillFails` sees only valid specs.
std::string shrink(const std::string &spec,
                   llvm::function_ref<bool(const std::string &)> stillFails);

} // namespace kgen::fuzz
