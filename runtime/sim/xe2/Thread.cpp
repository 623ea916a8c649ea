#include "runtime/sim/xe2/Thread.h"

#include "runtime/sim/xe2/Arithmetic.h"
#include "runtime/sim/xe2/Shortcuts.h"

#include <atomic>

namespace kgen::sim::xe2 {

void Thread::start(Mask lanes) {
  position = barriersSignalled = 0;
  ended = false;
  dispatched = lanes;
  registers.set(offsets::state + 8, lanes);
  setActive(lanes);
}

Thread::State Thread::state() const {
  if (ended)
    return Ended;
  return current().op == Op::WaitAtBarrier && barrier.passed < barriersSignalled ? AtBarrier
                                                                                 : Ready;
}

void Thread::advance() {
  // While counting, threads take short turns, so that memory sees them nearly in the order of time.
  Meter *meter = memories.meter;
  timeline.turnStart = timeline.now;
  for (int turn = meter ? 32 : 4096; turn > 0 && state() == Ready; --turn) {
    const Instruction &instruction = current();
    if (meter && !meter->begin(instruction, timeline))
      return;
    if (instruction.shortcut && allowsShortcuts(registers.get<uint32_t>(offsets::control))) {
      instruction.shortcut(instruction, enabledLanes(instruction), registers);
      ++position;
    } else {
      position = execute(instruction);
    }
    if (meter)
      meter->finish(instruction, timeline);
  }
}

Mask Thread::enabledLanes(const Instruction &instruction) const {
  Mask all = firstLanes(instruction.lanes);
  return instruction.ignoresMask ? all : active >> instruction.firstLane & all;
}

uint32_t Thread::execute(const Instruction &instruction) {
  switch (instruction.op) {
  case Op::Unknown:
    throw Fault{instruction.whyUnknown};
  case Op::Nop:
  case Op::WaitAtBarrier:
    break;
  case Op::Goto:
    return branch(instruction);
  case Op::Join:
    resume(position);
    return active ? position + 1 : instruction.next;
  case Op::Jump:
    return registers.predicate(instruction) & 1 ? instruction.target : position + 1;
  case Op::Send:
    send(instruction);
    break;
  case Op::Dpas:
    multiplyMatrices(instruction, enabledLanes(instruction), registers);
    break;
  default:
    compute(instruction, enabledLanes(instruction), mathError, registers);
  }
  return position + 1;
}

void Thread::setActive(Mask lanes) {
  active = lanes;
  registers.set(offsets::enabled, lanes);
}

void Thread::park(Mask lanes, uint32_t at) {
  forEachLane(lanes, [&](uint32_t lane) { parkedAt[lane] = at; });
  setActive(active & ~lanes);
}

void Thread::resume(uint32_t at) {
  forEachLane(dispatched & ~active, [&](uint32_t lane) {
    if (parkedAt[lane] == at)
      setActive(active | 1U << lane);
  });
}

uint32_t Thread::branch(const Instruction &instruction) {
  if (instruction.lanes < std::bit_width(dispatched) || instruction.firstLane != 0)
    unknown("a branch for some of a thread's lanes");
  Mask taking = active & registers.predicate(instruction);
  if (instruction.target > position) {
    park(taking, instruction.target);
    return active ? position + 1 : instruction.next;
  }
  // The lanes that leave a loop wait behind it for the rest.
  park(active & ~taking, position + 1);
  if (taking)
    return instruction.target;
  resume(position + 1);
  return position + 1;
}

void Thread::signalBarrier(const Instruction &instruction) {
  const std::byte *header = registers.block(instruction.sources[0], 12);
  auto count = [&](int index) { return load<uint8_t>(header + index); };
  if (count(8) != 0 || count(10) != barrier.threads || count(11) != barrier.threads)
    unknown("a barrier for part of a group");
  if (active != dispatched)
    throw Fault{"only some of the thread's lanes reach this barrier"};
  if (barrier.passed != barriersSignalled++)
    throw Fault{"it signals a barrier before the last has opened"};
  if (barrier.arrived++ > 0 && barrier.place != &instruction)
    throw Fault{"not all threads reach this barrier: some wait at another"};
  barrier.place = &instruction;
  if (barrier.arrived < barrier.threads)
    return;
  barrier.arrived = 0;
  ++barrier.passed;
  memories.local.passBarrier();
}

void Thread::send(const Instruction &instruction) {
  Mask mask = enabledLanes(instruction) & registers.predicate(instruction);
  if (!mask)
    return;
  switch (instruction.message.kind) {
  case Message::Load:
  case Message::Store:
  case Message::Atomic:
    return scatterOrGather(instruction, mask, registers, memories);
  case Message::Load2d:
  case Message::Store2d:
    return moveBlock(instruction, registers, memories);
  case Message::Fence:
    return std::atomic_thread_fence(std::memory_order_seq_cst);
  case Message::SignalBarrier:
    return signalBarrier(instruction);
  case Message::EndThread:
    if (active != dispatched)
      throw Fault{"the thread ends while some of its lanes wait at a branch's target"};
    ended = true;
  }
}

} // namespace kgen::sim::xe2
