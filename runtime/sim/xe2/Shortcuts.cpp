#include "runtime/sim/xe2/Shortcuts.h"

#include <algorithm>
#include <cmath>
#include <span>

namespace kgen::sim::xe2 {
namespace {

/// An instruction of `N` lanes, computed in `T`: float, or an integer that holds every operand.
template <class T, uint32_t N>
struct Quick {
  using Values = std::array<T, N>;

  template <class Stored>
  static void fetch(const Operand &operand, const Registers &registers, Values &values) {
    if (operand.kind == Operand::Constant) {
      values.fill(load<Stored>(reinterpret_cast<const std::byte *>(&operand.bits)));
    } else if (operand.shape == Operand::Same) {
      values.fill(registers.get<Stored>(operand.at[0]));
    } else if (operand.shape == Operand::Packed) {
      std::ranges::copy(registers.get<std::array<Stored, N>>(operand.at[0]), values.begin());
    } else {
      for (uint32_t lane = 0; lane < N; ++lane)
        values[lane] = registers.get<Stored>(operand.at[lane]);
    }
  }

  static Values read(const Operand &operand, const Registers &registers) {
    Values values;
    if constexpr (std::is_same_v<T, float>) {
      fetch<float>(operand, registers, values);
      if (operand.absolute)
        for (T &value : values)
          value = std::abs(value);
    } else if (operand.type == Type::D) {
      fetch<int32_t>(operand, registers, values);
    } else if (operand.type == Type::UD) {
      fetch<uint32_t>(operand, registers, values);
    } else if (operand.type == Type::W) {
      fetch<int16_t>(operand, registers, values);
    } else if (operand.type == Type::UW) {
      fetch<uint16_t>(operand, registers, values);
    } else {
      fetch<uint64_t>(operand, registers, values);
    }
    if (operand.negated)
      for (T &value : values)
        value = -value;
    return values;
  }

  static void write(const Operand &operand, Mask mask, const Values &values, Registers &registers) {
    if (bytesOf(operand.type) < sizeof(T))
      forEachLane(mask, [&](uint32_t n) { registers.set<uint16_t>(operand.at[n], values[n]); });
    else if (mask == firstLanes(N) && operand.shape == Operand::Packed)
      registers.set(operand.at[0], values);
    else
      forEachLane(mask, [&](uint32_t n) { registers.set(operand.at[n], values[n]); });
  }

  template <auto Function, size_t... Sources>
  static void apply(const Instruction &instruction, Mask enabled, Registers &registers) {
    const std::array<Values, sizeof...(Sources)> in{
        read(instruction.sources[Sources], registers)...};
    Values out;
    for (uint32_t lane = 0; lane < N; ++lane)
      out[lane] = Function(in[Sources][lane]...);
    write(instruction.result, enabled & registers.predicate(instruction), out, registers);
  }

  static void select(const Instruction &instruction, Mask enabled, Registers &registers) {
    Values first = read(instruction.sources[0], registers);
    Values out = read(instruction.sources[1], registers);
    forEachLane(registers.predicate(instruction), [&](uint32_t lane) { out[lane] = first[lane]; });
    write(instruction.result, enabled, out, registers);
  }

  static constexpr T countMask = 8 * sizeof(T) - 1;

  static Shortcut find(Op op) {
    constexpr bool floats = std::is_same_v<T, float>;
    switch (op) {
    case Op::Mov:
      return apply<[](T a) { return a; }, 0>;
    case Op::Sel:
      return select;
    case Op::Add:
      return apply<[](T a, T b) { return a + b; }, 0, 1>;
    case Op::Mul:
      return apply<[](T a, T b) { return a * b; }, 0, 1>;
    default:
      if constexpr (floats)
        return op == Op::Mad ? apply<[](T a, T b, T c) { return std::fma(b, c, a); }, 0, 1, 2>
                             : nullptr;
      else
        return findForIntegers(op);
    }
  }

  static Shortcut findForIntegers(Op op) {
    switch (op) {
    case Op::Add3:
      return apply<[](T a, T b, T c) { return a + b + c; }, 0, 1, 2>;
    case Op::And:
      return apply<[](T a, T b) { return a & b; }, 0, 1>;
    case Op::Or:
      return apply<[](T a, T b) { return a | b; }, 0, 1>;
    case Op::Xor:
      return apply<[](T a, T b) { return a ^ b; }, 0, 1>;
    case Op::Shl:
      return apply<[](T a, T b) { return a << (b & countMask); }, 0, 1>;
    case Op::Shr:
      return sizeof(T) == 4 ? apply<[](T a, T b) { return a >> (b & countMask); }, 0, 1> : nullptr;
    default:
      return nullptr;
    }
  }
};

template <class T>
Shortcut find(const Instruction &instruction) {
  switch (instruction.lanes) {
  case 1:
    return Quick<T, 1>::find(instruction.op);
  case 16:
    return Quick<T, 16>::find(instruction.op);
  default:
    return nullptr;
  }
}

} // namespace

Shortcut shortcutFor(const Instruction &instruction) {
  const Operand &result = instruction.result;
  const std::span sources(instruction.sources.data(), instruction.sourceCount);
  const bool floats = result.type == Type::F;
  const uint32_t width = std::max(bytesOf(result.type), 4U);
  auto suits = [&](const Operand &operand) {
    if ((operand.kind != Operand::Direct && operand.kind != Operand::Constant) || operand.inverted)
      return false;
    if (floats)
      return operand.type == Type::F;
    uint32_t bytes = bytesOf(operand.type);
    return !isFloat(operand.type) && !operand.absolute && bytes > 1 && bytes <= width;
  };
  if (instruction.saturates || instruction.condition != Condition::None ||
      instruction.startsWideProduct() || !suits(result) || !std::ranges::all_of(sources, suits))
    return nullptr;
  return floats       ? find<float>(instruction)
         : width == 8 ? find<uint64_t>(instruction)
                      : find<uint32_t>(instruction);
}

} // namespace kgen::sim::xe2
