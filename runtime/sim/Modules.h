#pragma once

#include "runtime/sim/Engine.h"

namespace kgen::sim {

/// A launch with the kernel's present group size and arguments, all checked.
Command launchCommand(ze_kernel_handle_t kernel, const ze_group_count_t &groups);

} // namespace kgen::sim
