// Intel's CPU OpenCL runtime, which compiles and runs the simulated device's kernels. It is opened
// directly, not through an ICD loader, so it needs no registration. Failures throw a Refusal.
#pragma once

#include "runtime/sim/Spirv.h"

#include <cstddef>
#include <memory>

struct _cl_kernel;

namespace kgen::sim {

/// The path of libintelocl.so. It is then loaded, and stays so.
std::string locateOpenCl();

/// For a pointer, `value` holds its address. For local memory, it is empty.
struct Argument {
  size_t bytes = 0;
  std::vector<std::byte> value;
};

struct Grid {
  std::array<size_t, 3> groupSize;
  std::array<size_t, 3> groups;
};

/// One kernel, compiled for the CPU. Safe to use from any thread without the driver's lock.
class Program {
public:
  Program(std::span<const uint32_t> spirv, const Signature &signature);

  /// Returns when the kernel has finished.
  void run(std::span<const Argument> arguments, const Grid &grid) const;

private:
  Signature signature;
  std::shared_ptr<_cl_kernel> kernel;
};

} // namespace kgen::sim
