#include "runtime/sim/xe2/Math.h"

#include "runtime/sim/xe2/Floats.h"

namespace kgen::sim::xe2 {
namespace {

struct Bounded {
  double exact;
  double allowed; ///< The largest error in f32.
};

Bounded withinUlps(double exact, double ulps) {
  return {exact, std::ldexp(ulps, std::max(std::ilogb(exact), -126) - 23)};
}

/// docs/xpu.md says where these bounds come from.
Bounded evaluate(Op op, double x) {
  switch (op) {
  case Op::Inv:
    return withinUlps(1 / x, 1);
  case Op::Sqrt:
    return withinUlps(std::sqrt(x), 3);
  case Op::Rsqrt:
    return withinUlps(1 / std::sqrt(x), 2);
  case Op::Exp:
    return withinUlps(std::exp2(x), 3);
  case Op::Log:
    return {std::log2(x), 0x1p-21 * std::max(1.0, std::abs(std::log2(x)))};
  default:
    return {op == Op::Sin ? std::sin(x) : std::cos(x), 0.0008};
  }
}

bool errsUpward(double x, MathError error) {
  constexpr uint64_t mixer = 0x9e3779b97f4a7c15;
  if (error == MathError::Worst)
    return std::bit_cast<uint32_t>(static_cast<float>(x)) * mixer >> 63;
  return error == MathError::High;
}

bool isModerate(double x, Type type) {
  return std::isnormal(x) && std::abs(std::ilogb(x)) < (type == Type::DF ? 400 : 40);
}

} // namespace

double mathFunction(Op op, double x, Type type, MathError error) {
  if (type != Type::F && type != Type::HF)
    unknown("`math` on this type");
  auto [exact, allowed] = evaluate(op, x);
  // Intel's tables fix the results of zeros and infinities.
  auto nearest = static_cast<float>(exact);
  if (error == MathError::None || x == 0 || !std::isnormal(nearest))
    return exact;
  double limit = errsUpward(x, error) ? exact + allowed : exact - allowed;
  auto furthest = static_cast<float>(limit);
  if (std::abs(furthest - exact) > allowed)
    furthest = std::nextafter(furthest, nearest);
  return furthest;
}

Start startDivision(double dividend, double divisor, Type type) {
  if (isModerate(dividend, type) && isModerate(divisor, type))
    return {1 / divisor, false};
  return {dividend / divisor, true};
}

Start startRoot(double x, Type type) {
  if (x > 0 && isModerate(x, type))
    return {1 / std::sqrt(x), false};
  return {std::sqrt(x), true};
}

} // namespace kgen::sim::xe2
