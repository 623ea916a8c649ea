// Brings a cpu or ref variant's code into this process.
#pragma once

#include "compiler/emit/Descriptor.h"

#include <memory>

namespace kgen {

/// The system's C++ compiler. Throws UnavailableError if there is none.
std::string findCxxCompiler();

/// Gives the entries of the variant at `index` their addresses, which last as long as the result.
std::shared_ptr<void> loadHostCode(const CompiledKernel &kernel, size_t index,
                                   Descriptor &descriptor);

} // namespace kgen
