#include "runtime/sim/xe2/Registers.h"

#include <algorithm>

namespace kgen::sim::xe2 {
namespace {

/// Calls `visit` with a zero of the unsigned type that is as wide as `type`.
template <class Visit>
void withWidth(Type type, Visit visit) {
  switch (bytesOf(type)) {
  case 4:
    return visit(uint32_t{});
  case 8:
    return visit(uint64_t{});
  case 2:
    return visit(uint16_t{});
  default:
    return visit(uint8_t{});
  }
}

struct FlagBits {
  uint32_t offset;
  uint32_t shift;
};

FlagBits flagBitsOf(const Instruction &instruction) {
  uint32_t shift = instruction.flag % 2 * 16 + instruction.firstLane;
  if (shift + instruction.lanes > mostLanes)
    throw Fault{"its flags lie outside their register"};
  return {offsets::flags + instruction.flag / 2 * 4, shift};
}

} // namespace

std::byte *Registers::block(const Operand &operand, size_t count) {
  if (operand.kind != Operand::Direct || operand.at[0] + count > bytes.size())
    throw Fault{"an operand lies outside the registers"};
  return &bytes[operand.at[0]];
}

uint32_t Registers::indirectOffset(const Operand &operand, uint32_t lane) const {
  uint32_t address = operand.firstAddress + lane / operand.lanesPerAddress;
  uint32_t offset =
      offsets::general +
      static_cast<uint16_t>(get<uint16_t>(offsets::address + 2 * address) + operand.at[lane]);
  if (offset + bytesOf(operand.type) > bytes.size())
    throw Fault{"an indirect operand lies outside the registers"};
  return offset;
}

void Registers::read(const Operand &operand, uint32_t lanes, Mask mask,
                     Lanes<uint64_t> &bits) const {
  withWidth(operand.type, [&]<class T>(T) {
    switch (operand.kind) {
    case Operand::Direct:
      for (uint32_t lane = 0; lane < lanes; ++lane)
        bits[lane] = get<T>(operand.at[lane]);
      break;
    case Operand::Indirect:
      bits.fill(0);
      forEachLane(mask, [&](uint32_t lane) { bits[lane] = get<T>(indirectOffset(operand, lane)); });
      break;
    case Operand::Constant:
      std::fill_n(bits.begin(), lanes, static_cast<T>(operand.bits));
      break;
    case Operand::Nibbles:
      for (uint32_t lane = 0; lane < lanes; ++lane) {
        uint64_t nibble = operand.bits >> lane % 8 * 4 & 15;
        bits[lane] = static_cast<T>(isSigned(operand.type) && nibble > 7 ? nibble - 16 : nibble);
      }
      break;
    case Operand::Null:
      unknown("what a null source reads as");
    }
  });
}

void Registers::write(const Operand &operand, Mask mask, const Lanes<uint64_t> &bits) {
  withWidth(operand.type, [&]<class T>(T) {
    if (operand.kind == Operand::Direct)
      forEachLane(mask, [&](uint32_t lane) { set<T>(operand.at[lane], bits[lane]); });
    else if (operand.kind == Operand::Indirect)
      forEachLane(mask, [&](uint32_t lane) { set<T>(indirectOffset(operand, lane), bits[lane]); });
  });
}

Mask Registers::readFlags(const Instruction &instruction) const {
  Mask all = firstLanes(instruction.lanes);
  FlagBits flag = flagBitsOf(instruction);
  Mask mask = get<Mask>(flag.offset) >> flag.shift & all;
  if (instruction.predicate.kind == Predicate::Any)
    mask = mask ? all : 0;
  else if (instruction.predicate.kind == Predicate::All)
    mask = mask == all ? all : 0;
  return instruction.predicate.inverted ? all & ~mask : mask;
}

void Registers::setFlags(const Instruction &instruction, Mask mask, Mask values) {
  FlagBits flag = flagBitsOf(instruction);
  set(flag.offset, (get<Mask>(flag.offset) & ~(mask << flag.shift)) | (values & mask)
                                                                          << flag.shift);
}

} // namespace kgen::sim::xe2
