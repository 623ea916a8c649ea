// The memories that a thread's messages reach, each with its bounds.
#pragma once

#include "runtime/sim/xe2/Instruction.h"

#include <span>

namespace kgen::sim::xe2 {

enum class Access : uint8_t { Read, Write, Atomic };

/// Device memory. A kernel may use only the allocations that its arguments point into.
class GlobalMemory {
public:
  void allow(std::span<std::byte> allocation) { allocations.push_back(allocation); }
  bool holds(uint64_t address, size_t bytes);
  std::byte *at(uint64_t address, size_t bytes);

private:
  std::vector<std::span<std::byte>> allocations;
  std::span<std::byte> latest;
};

/// A group's local memory. It knows who has used each byte since the last barrier.
class LocalMemory {
public:
  void reset(size_t size);
  void passBarrier() { ++period; }
  /// `value` is what a write will store. Threads may store the same one, as Intel's library does.
  std::byte *at(uint64_t offset, size_t count, Access access, uint32_t thread,
                const std::byte *value);

private:
  struct Users {
    uint32_t period = 0;
    std::array<uint8_t, 3> byAccess{}; ///< Nobody, one more than a thread's number, or `several`.
  };
  static constexpr uint8_t several = 0xff;

  std::vector<std::byte> bytes;
  std::vector<Users> users;
  uint32_t period = 0;
};

/// Memory that starts on a cache line, and whose unwritten bytes read as a NaN.
class Buffer {
public:
  void reset(size_t size);
  std::span<std::byte> bytes() { return {reinterpret_cast<std::byte *>(lines.data()), count}; }

private:
  struct alignas(64) Line {
    std::array<std::byte, 64> bytes;
  };
  std::vector<Line> lines;
  size_t count = 0;
};

/// `space` is for the error if the bytes are not all inside.
std::byte *within(std::span<std::byte> memory, uint64_t offset, size_t count, const char *space);

} // namespace kgen::sim::xe2
