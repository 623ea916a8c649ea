// Intel's CPU OpenCL runtime, which compiles and runs the CPU device's kernels. It is opened
// directly, not through an ICD loader, so it needs no registration. Failures throw a Refusal.
#pragma once

#include "runtime/sim/Program.h"

namespace kgen::sim {

/// The path of libintelocl.so. It is then loaded, and stays so.
std::string locateOpenCl();

std::unique_ptr<ModuleCode> loadOnCpu(std::vector<uint32_t> spirv);

} // namespace kgen::sim
