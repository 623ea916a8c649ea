// Which input shows each parameter that has a list or a range. That follows from the declarations
// alone, so it is the same in every case.
#pragma once

#include "compiler/frontend/Parameters.h"

namespace kgen::frontend {

/// As in kgen_parameter.
struct Showing {
  int64_t tensor = -1;
  int64_t axis = -1;
  int64_t order = 0;
};

/// One for each of the kernel's parameters.
std::vector<Showing> findShowings(const Kernel &kernel, const Overrides &overrides);

} // namespace kgen::frontend
