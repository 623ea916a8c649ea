// One hardware thread, which runs 16 or 32 work-items as its lanes.
#pragma once

#include "runtime/sim/xe2/Math.h"
#include "runtime/sim/xe2/Messages.h"
#include "runtime/sim/xe2/Meter.h"

namespace kgen::sim::xe2 {

struct Barrier {
  uint32_t threads = 0;
  uint32_t arrived = 0;
  uint32_t passed = 0;
  const Instruction *place = nullptr; ///< Where those that have arrived did so.
};

class Thread {
public:
  enum State : uint8_t { Ready, AtBarrier, Ended };

  Thread(const Code &code, const Memories &memories, Barrier &barrier, MathError mathError)
      : code(code), memories(memories), barrier(barrier), mathError(mathError) {}

  /// The registers must hold the payload.
  void start(Mask lanes);

  /// Runs a few instructions. After a Fault, `current` is the one that caused it.
  void advance();

  State state() const;
  const Instruction &current() const { return code[position]; }

  Registers registers;
  Timeline timeline;

private:
  /// Each returns the position of the next instruction.
  uint32_t execute(const Instruction &instruction);
  uint32_t branch(const Instruction &instruction);

  Mask enabledLanes(const Instruction &instruction) const;
  void setActive(Mask lanes);
  void park(Mask lanes, uint32_t at);
  void resume(uint32_t at);
  void send(const Instruction &instruction);
  void signalBarrier(const Instruction &instruction);

  const Code &code;
  const Memories memories;
  Barrier &barrier;
  const MathError mathError;

  uint32_t position = 0;
  Mask dispatched = 0;
  Mask active = 0;
  Lanes<uint32_t> parkedAt{}; ///< Where each lane that a branch has turned off comes back.
  uint32_t barriersSignalled = 0;
  bool ended = true;
};

} // namespace kgen::sim::xe2
