// A place for one work-group of a launch: its threads, its memories and its barrier.
#pragma once

#include "runtime/sim/Program.h"
#include "runtime/sim/xe2/Description.h"
#include "runtime/sim/xe2/Thread.h"

namespace kgen::sim::xe2 {

struct Launch {
  const Description &description;
  const Code &code;
  std::span<std::byte> constants;
  std::span<const Argument> arguments;
  Grid grid;
  MathError mathError;
  Meter *meter; ///< Null unless counting.

  size_t groupCount() const { return grid.groups[0] * grid.groups[1] * grid.groups[2]; }
};

class Group {
public:
  explicit Group(const Launch &launch);
  Group(const Group &) = delete;
  Group &operator=(const Group &) = delete;

  /// Begins the launch's `index`th group. They are numbered with x changing fastest.
  void start(size_t index);

  /// Gives one of `threads` a turn. A Fault from here names the instruction.
  void advance(Thread &thread);

  bool hasEnded() const { return running == 0; }
  size_t localBytes() const { return localSize; }

  std::vector<Thread> threads;

private:
  std::vector<std::byte> sharedPayload();
  void fillSlot(const Slot &slot, std::span<std::byte> payload);
  void appendLocalIds(uint32_t thread);
  [[noreturn]] void blame(const Thread &thread, const std::string &complaint) const;

  const Launch &launch;
  const uint32_t width;
  const uint32_t items;
  GlobalMemory global;
  LocalMemory local;
  size_t localSize;
  Buffer privateMemory;
  Buffer scratch;
  std::array<std::byte, registerBytes> inlinePayload{};
  std::vector<std::byte> payload;
  Barrier barrier;
  std::array<uint32_t, 3> id{};
  size_t running = 0;
};

} // namespace kgen::sim::xe2
