// Runs all the groups of a launch.
#pragma once

#include "runtime/sim/xe2/Group.h"

namespace kgen::sim::xe2 {

/// Throws the first Fault of any group.
void execute(const Launch &launch);

} // namespace kgen::sim::xe2
