// What each of the simulator's devices makes of a module. Failures throw a Refusal.
#pragma once

#include "runtime/sim/Spirv.h"

#include <cstddef>
#include <memory>

namespace kgen::sim {

/// For a pointer, `value` holds its address. For local memory, it is empty.
struct Argument {
  size_t bytes = 0;
  std::vector<std::byte> value;
  std::span<std::byte> allocation; ///< The one that a pointer points into.
};

struct Grid {
  std::array<size_t, 3> groupSize;
  std::array<size_t, 3> groups;
};

/// One kernel, ready to run. Safe to use from any thread without the driver's lock.
class Program {
public:
  virtual ~Program() = default;

  /// Returns when the kernel has finished.
  virtual void run(std::span<const Argument> arguments, const Grid &grid) const = 0;
};

class ModuleCode {
public:
  virtual ~ModuleCode() = default;

  /// `kernel` is one of `kernels`. This can be slow.
  virtual std::unique_ptr<Program> prepare(const Signature &kernel) const = 0;

  std::vector<Signature> kernels;
};

} // namespace kgen::sim
