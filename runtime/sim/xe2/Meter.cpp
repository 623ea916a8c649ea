#include "runtime/sim/xe2/Meter.h"

#include "runtime/sim/xe2/Registers.h"

#include <algorithm>

namespace kgen::sim::xe2 {
namespace {

// docs/xpu.md says where these figures come from.
constexpr double launchMicroseconds = 2.3;
constexpr double dramGigabytesPerSecond = 420;
constexpr Cycles perDramLine = board::lineBytes * (board::megahertz / 1e3) / dramGigabytesPerSecond;
constexpr Cycles cacheLatency = 216;
constexpr Cycles dramLatency = 672;
constexpr Cycles localLatency = 28;
constexpr Cycles payloadLatency = 45;
constexpr Cycles branchLatency = 23;
constexpr Cycles operandLatency = 10;
constexpr Cycles longWait = 40;

enum Port : uint8_t { FloatPort, IntegerPort, MatrixPort, ControlPort };

struct Cost {
  Port port;
  Cycles busy;
  Cycles latency;
};

Cost costOf(const Instruction &instruction) {
  Cycles passes = instruction.lanes > 16 ? 2 : 1;
  const Operand &source = instruction.sources[0];
  if (source.kind == Operand::Indirect)
    return {IntegerPort, source.lanesPerAddress == 1 ? instruction.lanes : passes, 26};
  switch (instruction.pipe) {
  case Pipe::Float:
    return {FloatPort, passes, 11};
  case Pipe::Integer:
  case Pipe::Long:
    if (bytesOf(instruction.result.type) == 8)
      return {IntegerPort, instruction.lanes > 8 ? 2 * passes : 1, 14};
    return {IntegerPort, passes, 11};
  case Pipe::Math:
    return {IntegerPort, 4 * passes, 21};
  case Pipe::Matrix:
    return {MatrixPort, 8, 33};
  default:
    return {ControlPort, 1, 1};
  }
}

/// Gives `unit` some work, and returns when that can start. Other threads could fill the gaps in
/// this one's turn, so the turn's work is packed from its start.
Cycles occupy(Cycles &unit, Cycles busy, const Timeline &timeline) {
  Cycles start = std::max(unit, timeline.turnStart);
  unit = start + busy;
  return std::max(start, timeline.now);
}

} // namespace

bool Meter::begin(const Instruction &instruction, Timeline &timeline) {
  const Waits &waits = instruction.waits;
  Cycles ready = timeline.now;
  // A chain of `dpas` shares a token, and the array forwards its sums.
  Mask results = waits.results;
  if (instruction.op == Op::Dpas && waits.token >= 0)
    results &= ~(1U << waits.token);
  forEachLane(results, [&](uint32_t n) { ready = std::max(ready, timeline.results[n]); });
  forEachLane(waits.sources, [&](uint32_t n) { ready = std::max(ready, timeline.sources[n]); });
  forEachLane(waits.pipes & firstLanes(orderedPipes), [&](uint32_t pipe) {
    ready = std::max(ready, timeline.recent[pipe][(timeline.issued[pipe] - waits.distance) % 8]);
  });
  bool soon = ready - timeline.now < longWait;
  timeline.now = ready;
  touched = {};
  return soon;
}

void Meter::touch(uint64_t address, size_t bytes, Access access) {
  for (uint64_t end = address + bytes; address < end;) {
    uint64_t line = address / board::lineBytes;
    uint64_t first = address % board::lineBytes;
    uint64_t count = std::min(end - address, board::lineBytes - first);
    Cache::Traffic traffic = cache.use(line, UINT64_MAX >> (64 - count) << first, access);
    touched.lines += line != touched.lastLine;
    touched.lastLine = line;
    touched.fetched += traffic.fetches;
    touched.written += traffic.writesBack;
    address += count;
  }
}

Cycles Meter::latencyOfMessage(const Instruction &instruction, Timeline &timeline) {
  const Message &message = instruction.message;
  if (message.kind >= Message::Fence)
    return localLatency;
  Cycles &unit = loadUnits[timeline.engine / board::enginesPerCore];
  uint32_t registers = (message.resultBytes + message.dataBytes) / registerBytes;
  Cycles queueing = occupy(unit, std::max(touched.lines, registers), timeline) - timeline.now;
  if (message.space == Message::Local || message.space == Message::Payload)
    return queueing + (message.space == Message::Local ? localLatency : payloadLatency);

  uint32_t lines = touched.fetched + touched.written;
  counts.dramBytes += uint64_t{lines} * board::lineBytes;
  Cycles served = lines ? occupy(dram, lines * perDramLine, timeline) - timeline.now : 0;
  if (touched.fetched)
    return std::max(queueing, served) + dramLatency;
  return queueing + (message.resultBytes ? cacheLatency : localLatency);
}

void Meter::finish(const Instruction &instruction, Timeline &timeline) {
  ++counts.instructions;
  Cost cost = costOf(instruction);
  timeline.now = occupy(ports[timeline.engine][cost.port], cost.busy, timeline);
  if (instruction.op == Op::Send) {
    ++counts.messages;
    cost.latency = latencyOfMessage(instruction, timeline);
  }
  Cycles done = timeline.now + cost.latency;
  if (auto pipe = static_cast<size_t>(instruction.pipe); pipe < orderedPipes)
    timeline.recent[pipe][timeline.issued[pipe]++ % 8] = done;
  if (int8_t token = instruction.waits.token; token >= 0) {
    timeline.results[token] = done;
    timeline.sources[token] = timeline.now + operandLatency;
  }
  timeline.now += instruction.op == Op::Jump ? branchLatency : 1;
}

void Meter::finishLaunch(Cycles end) {
  counts.estimatedMicroseconds += launchMicroseconds + std::max(end, dram) / board::megahertz;
  ports = {};
  loadUnits = {};
  dram = 0;
}

} // namespace kgen::sim::xe2
