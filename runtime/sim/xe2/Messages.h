// Loads, stores and atomics.
#pragma once

#include "runtime/sim/xe2/Registers.h"
#include "runtime/sim/xe2/Spaces.h"

namespace kgen::sim::xe2 {

class Meter;

/// The compiler loads arguments and spills in powers of two, and ignores what lies past their end.
inline constexpr size_t slackBytes = size_t{4} * registerBytes;

/// All that one thread can reach.
struct Memories {
  GlobalMemory &global;
  LocalMemory &local;
  std::span<std::byte> payload; ///< With slack, as is `scratch`.
  std::span<std::byte> scratch;
  uint32_t thread;
  Meter *meter; ///< Null unless counting.

  std::byte *at(Message::Space space, uint64_t address, size_t bytes, Access access,
                const std::byte *value = nullptr) const;
  /// A prefetch from outside an allocation is dropped, as on the device.
  void prefetch(uint64_t address, size_t bytes) const;
};

/// A message with an address for each lane in `mask`.
void scatterOrGather(const Instruction &instruction, Mask mask, Registers &registers,
                     const Memories &memories);

/// A message for a rectangle of a matrix.
void moveBlock(const Instruction &instruction, Registers &registers, const Memories &memories);

} // namespace kgen::sim::xe2
