#include "runtime/sim/xe2/Messages.h"

#include "runtime/sim/xe2/Meter.h"

#include <atomic>

namespace kgen::sim::xe2 {
namespace {

constexpr size_t mostLaneBytes = 512;

template <class T>
T updated(Message::Update update, T old, T operand, T second) {
  using Signed = std::make_signed_t<T>;
  switch (update) {
  case Message::Increment:
    return old + 1;
  case Message::Decrement:
    return old - 1;
  case Message::Read:
    return old;
  case Message::Exchange:
    return operand;
  case Message::Add:
    return old + operand;
  case Message::Subtract:
    return old - operand;
  case Message::SignedMin:
    return std::min<Signed>(old, operand);
  case Message::SignedMax:
    return std::max<Signed>(old, operand);
  case Message::UnsignedMin:
    return std::min(old, operand);
  case Message::UnsignedMax:
    return std::max(old, operand);
  case Message::CompareAndSwap:
    return old == operand ? second : old;
  case Message::And:
    return old & operand;
  case Message::Or:
    return old | operand;
  case Message::Xor:
    return old ^ operand;
  }
  unknown("this atomic operation");
}

void copyElement(std::byte *to, const std::byte *from, size_t bytes) {
  if (bytes == 4) // A constant size makes the usual case one move.
    std::memcpy(to, from, 4);
  else
    std::memcpy(to, from, bytes);
}

std::byte *withinSlack(std::span<std::byte> memory, uint64_t offset, size_t count, Access access,
                       const char *space) {
  if (access != Access::Read)
    memory = memory.first(memory.size() - slackBytes);
  return within(memory, offset, count, space);
}

/// In the registers, each of a lane's elements is in a row of its own. Transposed, there is one
/// lane, and its elements are side by side.
class Transfer {
public:
  Transfer(const Instruction &instruction, Mask mask, Registers &registers,
           const Memories &memories)
      : instruction(instruction), message(instruction.message), mask(mask), registers(registers),
        memories(memories), laneBytes(size_t{message.elements} * message.elementBytes) {
    if (message.packsRows || laneBytes > mostLaneBytes ||
        (message.transposed && instruction.lanes != 1))
      unknown("this layout");
    const std::byte *from =
        registers.block(instruction.sources[0], size_t{instruction.lanes} * message.addressBytes);
    bool mustAlign = message.elements > 1 || message.transposed || message.kind == Message::Atomic;
    forEachLane(mask, [&](size_t lane) {
      addresses[lane] = message.addressBytes == 8
                            ? load<uint64_t>(from + 8 * lane) + message.offset
                            : load<uint32_t>(from + 4 * lane) + message.offset;
      if (mustAlign && addresses[lane] % message.elementBytes != 0)
        throw Fault{"its address is not a multiple of the element's size"};
    });
  }

  void gather() const {
    if (instruction.result.kind == Operand::Null)
      return forEachLane(mask, [&](size_t lane) { memories.prefetch(addresses[lane], laneBytes); });
    Rows rows = rowsOf(instruction.result, message.resultBytes, message.elements);
    forEachLane(mask, [&](size_t lane) {
      const std::byte *from = memory(lane, Access::Read);
      for (size_t element = 0; element < message.elements; ++element) {
        if (message.slotBytes != message.elementBytes)
          std::memset(rows.at(element, lane), 0, 4);
        copyElement(rows.at(element, lane), from + element * message.elementBytes,
                    message.elementBytes);
      }
    });
  }

  void scatter() const {
    Rows rows = rowsOf(instruction.sources[1], message.dataBytes, message.elements);
    std::array<std::byte, mostLaneBytes> value;
    auto collect = [&](size_t lane) {
      for (size_t element = 0; element < message.elements; ++element)
        copyElement(&value[element * message.elementBytes], rows.at(element, lane),
                    message.elementBytes);
      return value.data();
    };
    Lanes<std::byte *> stored{};
    forEachLane(mask, [&](size_t lane) {
      stored[lane] =
          memories.at(message.space, addresses[lane], laneBytes, Access::Write, collect(lane));
      copyElement(stored[lane], value.data(), laneBytes);
    });
    if (message.space == Message::Local)
      forEachLane(mask, [&](size_t lane) {
        if (std::memcmp(stored[lane], collect(lane), laneBytes) != 0)
          throw Fault{"a race on local memory: two lanes store different values at one address"};
      });
  }

  template <class T>
  void update() const {
    size_t count = message.update == Message::CompareAndSwap ? 2 : message.update > Message::Read;
    Rows operands = count ? rowsOf(instruction.sources[1], message.dataBytes, count) : Rows{};
    Lanes<T> olds{};
    forEachLane(mask, [&](size_t lane) {
      auto operand = [&](size_t row) { return row < count ? load<T>(operands.at(row, lane)) : 0; };
      std::atomic_ref word(*reinterpret_cast<T *>(memory(lane, Access::Atomic)));
      T &old = olds[lane] = word.load();
      while (!word.compare_exchange_weak(old,
                                         updated<T>(message.update, old, operand(0), operand(1)))) {
      }
    });
    if (instruction.result.kind == Operand::Null)
      return;
    Rows rows = rowsOf(instruction.result, message.resultBytes, 1);
    forEachLane(mask, [&](size_t lane) { std::memcpy(rows.at(0, lane), &olds[lane], sizeof(T)); });
  }

private:
  struct Rows {
    std::byte *first;
    size_t rowBytes;
    size_t slotBytes;
    std::byte *at(size_t row, size_t lane) const {
      return first + row * rowBytes + lane * slotBytes;
    }
  };

  Rows rowsOf(const Operand &operand, size_t bytes, size_t count) const {
    size_t rowBytes = message.transposed ? message.slotBytes : bytes / count;
    if (rowBytes * count > bytes || size_t{instruction.lanes} * message.slotBytes > rowBytes)
      throw Fault{"its data do not fit its registers"};
    return {registers.block(operand, bytes), rowBytes, message.slotBytes};
  }

  std::byte *memory(size_t lane, Access access) const {
    return memories.at(message.space, addresses[lane], laneBytes, access);
  }

  const Instruction &instruction;
  const Message &message;
  const Mask mask;
  Registers &registers;
  const Memories &memories;
  const size_t laneBytes;
  Lanes<uint64_t> addresses{};
};

} // namespace

std::byte *Memories::at(Message::Space space, uint64_t address, size_t bytes, Access access,
                        const std::byte *value) const {
  // The compiler sets this bit, which the device ignores, so that no local array is at null.
  constexpr uint64_t localTag = 0x10000000;
  if (space == Message::Local)
    return local.at(address & ~localTag, bytes, access, thread, value);
  if (space == Message::Payload) {
    if (access != Access::Read)
      unknown("a write through a binding table");
    return withinSlack(payload, address, bytes, access, "its arguments");
  }
  std::byte *found = space == Message::Global
                         ? global.at(address, bytes)
                         : withinSlack(scratch, address, bytes, access, "scratch memory");
  if (meter)
    meter->touch(reinterpret_cast<uint64_t>(found), bytes, access);
  return found;
}

void Memories::prefetch(uint64_t address, size_t bytes) const {
  if (meter && global.holds(address, bytes))
    meter->touch(address, bytes, Access::Read);
}

void scatterOrGather(const Instruction &instruction, Mask mask, Registers &registers,
                     const Memories &memories) {
  Transfer transfer(instruction, mask, registers, memories);
  const Message &message = instruction.message;
  if (message.kind == Message::Load)
    transfer.gather();
  else if (message.kind == Message::Store)
    transfer.scatter();
  else if (message.elementBytes == 4)
    transfer.update<uint32_t>();
  else if (message.elementBytes == 8)
    transfer.update<uint64_t>();
  else
    unknown("atomics of this size");
}

} // namespace kgen::sim::xe2
