#include "runtime/sim/xe2/Group.h"

#include "runtime/sim/Driver.h"

#include <algorithm>

namespace kgen::sim::xe2 {
namespace {

size_t roundUp(size_t value, size_t multiple) {
  return (value + multiple - 1) / multiple * multiple;
}

} // namespace

Group::Group(const Launch &launch)
    : launch(launch), width(launch.description.signature.subgroupSize),
      items(launch.grid.groupSize[0] * launch.grid.groupSize[1] * launch.grid.groupSize[2]),
      localSize(launch.description.localBytes) {
  const Description &description = launch.description;
  const uint32_t count = barrier.threads = (items + width - 1) / width;
  if (count * description.generalRegisters > board::enginesPerCore * board::registersPerEngine)
    throw Fault{"a group's registers do not fit one core"};
  privateMemory.reset(size_t{count} * description.privateBytes);
  const size_t scratchBytes = description.scratchBytes + slackBytes;
  scratch.reset(count * scratchBytes);
  for (const Argument &argument : launch.arguments)
    if (!argument.allocation.empty())
      global.allow(argument.allocation);
  for (std::span<std::byte> own : {launch.constants, privateMemory.bytes()})
    if (!own.empty())
      global.allow(own);

  payload = sharedPayload();
  if (localSize > maxLocalBytes)
    throw Fault{"it needs more local memory than a core has"};
  size_t inlineBytes = std::min({payload.size(), inlinePayload.size(), //
                                 size_t{description.inlineBytes}});
  std::copy_n(payload.begin(), inlineBytes, inlinePayload.begin());
  payload.erase(payload.begin(), payload.begin() + static_cast<ptrdiff_t>(inlineBytes));
  for (uint32_t thread = 0; thread < count; ++thread)
    appendLocalIds(thread);
  payload.resize(payload.size() + slackBytes, std::byte{0xff});

  threads.reserve(count);
  for (uint32_t thread = 0; thread < count; ++thread) {
    std::span own = scratch.bytes().subspan(thread * scratchBytes, scratchBytes);
    Memories memories{global, local, payload, own, thread, launch.meter};
    threads.emplace_back(launch.code, memories, barrier, launch.mathError);
  }
}

std::vector<std::byte> Group::sharedPayload() {
  size_t end = 0;
  for (const Slot &slot : launch.description.payload)
    end = std::max<size_t>(end, slot.offset + slot.bytes);
  std::vector<std::byte> bytes(roundUp(end, 32));
  for (const Slot &slot : launch.description.payload)
    fillSlot(slot, bytes);
  return bytes;
}

void Group::fillSlot(const Slot &slot, std::span<std::byte> bytes) {
  auto put = [&](const auto &value) {
    std::memcpy(&bytes[slot.offset], &value, std::min<size_t>(slot.bytes, sizeof value));
  };
  auto putEachAxis = [&](auto value) {
    put(std::array{static_cast<uint32_t>(value(0)), static_cast<uint32_t>(value(1)),
                   static_cast<uint32_t>(value(2))});
  };
  const Grid &grid = launch.grid;
  auto globalSize = [&](int axis) { return grid.groups[axis] * grid.groupSize[axis]; };
  switch (slot.kind) {
  case Slot::GlobalOffset:
    return;
  case Slot::GroupSize:
    return putEachAxis([&](int axis) { return grid.groupSize[axis]; });
  case Slot::GlobalSize:
    return putEachAxis(globalSize);
  case Slot::GroupCount:
    return putEachAxis([&](int axis) { return grid.groups[axis]; });
  case Slot::Dimensions:
    return put(globalSize(2) > 1 ? 3 : globalSize(1) > 1 ? 2 : 1);
  case Slot::Constants:
    return put(launch.constants.data());
  case Slot::PrivateMemory:
    return put(privateMemory.bytes().data());
  case Slot::Argument:
    break;
  }
  const Argument &argument = launch.arguments[slot.argument];
  if (launch.description.signature.parameters[slot.argument].kind == Parameter::LocalPointer) {
    localSize = roundUp(localSize, slot.localAlignment);
    put(localSize);
    localSize += argument.bytes;
  } else if (slot.offsetInArgument + slot.bytes <= argument.value.size()) {
    std::memcpy(&bytes[slot.offset], &argument.value[slot.offsetInArgument], slot.bytes);
  } else {
    throw Fault{"argument " + std::to_string(slot.argument) + " is too short"};
  }
}

void Group::appendLocalIds(uint32_t thread) {
  const auto &size = launch.grid.groupSize;
  std::array<Lanes<uint16_t>, 3> ids{};
  for (uint32_t lane = 0; lane < width; ++lane) {
    uint32_t item = thread * width + lane;
    ids[0][lane] = item % size[0];
    ids[1][lane] = item / size[0] % size[1];
    ids[2][lane] = item / size[0] / size[1];
  }
  auto bytes = std::as_bytes(std::span(ids));
  std::copy_n(bytes.begin(), std::min<size_t>(bytes.size(), launch.description.localIdBytes),
              std::back_inserter(payload));
}

void Group::start(size_t index) {
  const auto &groups = launch.grid.groups;
  id = {static_cast<uint32_t>(index % groups[0]),
        static_cast<uint32_t>(index / groups[0] % groups[1]),
        static_cast<uint32_t>(index / groups[0] / groups[1])};
  local.reset(localSize);
  barrier.arrived = barrier.passed = 0;
  running = threads.size();
  for (uint32_t number = 0; number < threads.size(); ++number) {
    Registers &registers = threads[number].registers;
    registers.reset(launch.description.generalRegisters);
    // r0 says which thread this is. Its first word is the payload's address, here 0.
    std::array<uint32_t, 16> header{0,     id[0], barrier.threads << 24 | number, 0, 0, 0,
                                    id[1], id[2]};
    registers.set(offsets::general, header);
    registers.set(offsets::general + registerBytes, inlinePayload);
    // The code finds its private memory from its place on the chip, so each group is on core 0.
    registers.set(offsets::state, number / 8 << 4 | number % 8);
    registers.set(offsets::core, 0);
    registers.set(offsets::control, 0);
    threads[number].start(firstLanes(std::min(width, items - number * width)));
  }
}

void Group::blame(const Thread &thread, const std::string &complaint) const {
  throw Fault{complaint + "\n  in thread " + std::to_string(&thread - threads.data()) +
              " of group (" + std::to_string(id[0]) + ", " + std::to_string(id[1]) + ", " +
              std::to_string(id[2]) + "), at instruction " +
              std::to_string(&thread.current() - launch.code.data()) + ": " +
              thread.current().text};
}

void Group::advance(Thread &thread) {
  try {
    thread.advance();
  } catch (const Fault &fault) {
    blame(thread, fault.text);
  }
  running -= thread.state() == Thread::Ended;
  if (thread.state() == Thread::Ready || running == threads.size())
    return;
  for (const Thread &other : threads)
    if (other.state() == Thread::AtBarrier)
      blame(other, "not all threads reach this barrier: some have ended");
}

} // namespace kgen::sim::xe2
