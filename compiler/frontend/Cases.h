// Builds a kernel once for each combination of its lists, and a few times for each range.
#pragma once

#include "compiler/frontend/KernelBuilder.h"

namespace kgen::frontend {

/// Appends the cases to the module, in the order in which a call tries them, and their warnings to
/// `warnings`. A kernel with no list and no range has one.
void buildKernel(const KernelSource &source, std::vector<Diagnostic> &warnings);

} // namespace kgen::frontend
