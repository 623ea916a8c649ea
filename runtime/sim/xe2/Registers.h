// A hardware thread's registers, and operands read from and written to them.
#pragma once

#include "runtime/sim/xe2/Instruction.h"

#include <bit>
#include <cstring>

namespace kgen::sim::xe2 {

template <class T>
using Lanes = std::array<T, mostLanes>;

/// A bit for each lane of an instruction, or of a thread.
using Mask = uint32_t;

constexpr Mask firstLanes(uint32_t count) { return count >= mostLanes ? ~0U : (1U << count) - 1; }

template <class Visit>
void forEachLane(Mask mask, Visit visit) {
  for (; mask; mask &= mask - 1)
    visit(static_cast<uint32_t>(std::countr_zero(mask)));
}

template <class T>
T load(const std::byte *from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

class Registers {
public:
  /// What nobody wrote reads as a NaN.
  void reset(uint32_t generalRegisters) {
    bytes.assign(offsets::general + generalRegisters * registerBytes, std::byte{0xff});
  }

  template <class T>
  T get(uint32_t offset) const {
    return load<T>(&bytes[offset]);
  }
  template <class T>
  void set(uint32_t offset, T value) {
    std::memcpy(&bytes[offset], &value, sizeof value);
  }

  /// The `count` bytes from an operand's start.
  std::byte *block(const Operand &operand, size_t count);

  /// Each lane's bits, without the operand's modifiers. Lanes outside `mask` are arbitrary.
  void read(const Operand &operand, uint32_t lanes, Mask mask, Lanes<uint64_t> &bits) const;
  void write(const Operand &operand, Mask mask, const Lanes<uint64_t> &bits);

  /// The lanes that the instruction's predicate lets through.
  Mask predicate(const Instruction &instruction) const {
    return instruction.predicate.kind == Predicate::None ? firstLanes(instruction.lanes)
                                                         : readFlags(instruction);
  }
  void setFlags(const Instruction &instruction, Mask mask, Mask values);

  /// See Instruction::startsWideProduct.
  Lanes<int64_t> wideAccumulator{};

private:
  Mask readFlags(const Instruction &instruction) const;
  uint32_t indirectOffset(const Operand &operand, uint32_t lane) const;

  std::vector<std::byte> bytes;
};

} // namespace kgen::sim::xe2
