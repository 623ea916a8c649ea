// Intel's CPU OpenCL runtime, which compiles and runs the simulated device's kernels. It is opened
// directly, not through an ICD loader, so it needs no registration. Failures throw a Refusal.
#pragma once

#include "runtime/sim/Spirv.h"

#include <cstddef>
#include <map>

struct _cl_program;
struct _cl_kernel;

namespace kgen::sim {

/// The path of libintelocl.so. Looking for it does not load it.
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

/// Safe to use from any thread without the driver's lock.
class Program {
public:
  explicit Program(std::span<const uint32_t> spirv);
  ~Program();
  Program(const Program &) = delete;
  Program &operator=(const Program &) = delete;

  /// Returns when the kernel has finished.
  void run(const Signature &kernel, std::span<const Argument> arguments, const Grid &grid);

private:
  _cl_program *program = nullptr;
  std::map<std::string, _cl_kernel *> kernels;
};

} // namespace kgen::sim
