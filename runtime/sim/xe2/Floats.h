// The four float types, to and from a double, which holds any of them exactly. Rounding follows the
// host's mode, which the executor sets to the thread's.
#pragma once

#include "runtime/sim/xe2/Instruction.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace kgen::sim::xe2 {

inline float halfValue(uint16_t bits) {
  uint32_t sign = (bits & 0x8000U) << 16;
  uint32_t rest = (bits & 0x7fffU) << 13;
  if (rest >= 0x7c00U << 13)
    return std::bit_cast<float>(sign | 0x7f800000 | rest);
  return std::bit_cast<float>(sign | rest) * 0x1p112F;
}

inline double floatValue(uint64_t bits, Type type) {
  switch (type) {
  case Type::F:
    return std::bit_cast<float>(static_cast<uint32_t>(bits));
  case Type::BF:
    return std::bit_cast<float>(static_cast<uint32_t>(bits << 16));
  case Type::HF:
    return halfValue(bits);
  default:
    return std::bit_cast<double>(bits);
  }
}

inline uint16_t halfBits(double value) {
  uint32_t sign = std::signbit(value) ? 0x8000 : 0;
  if (std::isnan(value))
    return sign | 0x7e00 | (std::bit_cast<uint64_t>(value) >> 42 & 0x1ff);
  if (std::isinf(value))
    return sign | 0x7c00;
  // Anything this large rounds as 65535 does: to infinity or to the largest half, by the mode.
  value = std::clamp(value, -65535.0, 65535.0);
  int exponent = std::max(std::ilogb(value), -14);
  auto steps = static_cast<uint32_t>(std::abs(std::nearbyint(std::ldexp(value, 10 - exponent))));
  return sign | (((exponent + 14) << 10) + steps);
}

inline uint64_t bitsOfFloat(double value, Type type) {
  if (type == Type::DF)
    return std::bit_cast<uint64_t>(value);
  if (type == Type::HF)
    return halfBits(value);
  auto bits = std::bit_cast<uint32_t>(static_cast<float>(value));
  if (type == Type::F)
    return bits;
  return (std::isnan(value) ? bits : bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

} // namespace kgen::sim::xe2
