// Counts what launches do, and estimates their time from the waits that the compiler wrote.
#pragma once

#include "runtime/sim/Extensions.h"
#include "runtime/sim/xe2/Board.h"
#include "runtime/sim/xe2/Cache.h"

namespace kgen::sim::xe2 {

/// Since the start of the launch.
using Cycles = double;

/// When a thread's recent instructions finish.
struct Timeline {
  uint32_t engine = 0;
  Cycles now = 0;
  Cycles turnStart = 0;
  std::array<Cycles, 32> results{}; ///< By token.
  std::array<Cycles, 32> sources{};
  std::array<std::array<Cycles, 8>, orderedPipes> recent{};
  std::array<uint32_t, orderedPipes> issued{};
};

class Meter {
public:
  /// Moves the thread's clock to when the instruction can start. False if that is so much later
  /// that other threads should run first.
  bool begin(const Instruction &instruction, Timeline &timeline);
  void touch(uint64_t address, size_t bytes, Access access);
  void finish(const Instruction &instruction, Timeline &timeline);

  void finishLaunch(Cycles end);

  Counts counts;

private:
  Cycles latencyOfMessage(const Instruction &instruction, Timeline &timeline);

  Cache cache;
  /// When each will have done the work that it has been given.
  std::array<std::array<Cycles, 4>, size_t{board::cores} * board::enginesPerCore> ports{};
  std::array<Cycles, board::cores> loadUnits{};
  Cycles dram = 0;

  struct Touched {
    uint64_t lastLine = 0;
    uint32_t lines = 0;
    uint32_t fetched = 0;
    uint32_t written = 0;
  } touched; ///< By the instruction that is running.
};

} // namespace kgen::sim::xe2
