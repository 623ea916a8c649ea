#include "compiler/tensors/Elementwise.h"

#include "compiler/support/Error.h"
#include "compiler/tensors/ElementType.h"

#include <bit>
#include <cmath>

namespace kgen {
namespace {

using row::Fn;

/// Maps a function over operands that it reads as `T`.
template <class T>
struct Mapper {
  llvm::ArrayRef<const Element *> operands;
  std::span<Element> result;

  T at(size_t operand, size_t index) const { return std::bit_cast<T>(operands[operand][index]); }

  template <class Function>
  void operator()(Function function) const {
    for (size_t i = 0; i < result.size(); ++i) {
      if constexpr (std::is_invocable_v<Function, T>)
        result[i] = Element::of(function(at(0, i)));
      else if constexpr (std::is_invocable_v<Function, T, T>)
        result[i] = Element::of(function(at(0, i), at(1, i)));
      else
        result[i] = Element::of(function(at(0, i), at(1, i), at(2, i)));
    }
  }
};

template <class T>
void compare(Fn fn, Mapper<T> map) {
  switch (fn) {
  case Fn::Lt:
    return map(std::less<T>());
  case Fn::Le:
    return map(std::less_equal<T>());
  case Fn::Gt:
    return map(std::greater<T>());
  case Fn::Ge:
    return map(std::greater_equal<T>());
  case Fn::Eq:
    return map(std::equal_to<T>());
  case Fn::Ne:
    return map(std::not_equal_to<T>());
  default:
    bug("an elementwise function met operands of the wrong kind");
  }
}

double sigmoid(double x) {
  double small = std::exp(-std::abs(x));
  return (x < 0 ? small : 1.0) / (1.0 + small);
}

int64_t saturate(double x) {
  return std::isnan(x) ? 0 : static_cast<int64_t>(std::clamp<double>(x, INT32_MIN, INT32_MAX));
}

void applyToFloats(Fn fn, Mapper<double> map) {
  switch (fn) {
  case Fn::Add:
    return map(std::plus<double>());
  case Fn::Sub:
    return map(std::minus<double>());
  case Fn::Mul:
    return map(std::multiplies<double>());
  case Fn::Div:
    return map(std::divides<double>());
  case Fn::Neg:
    return map(std::negate<double>());
  case Fn::Abs:
    return map([](double x) { return std::abs(x); });
  case Fn::Maximum:
    return map([](double a, double b) { return a > b || std::isnan(a) ? a : b; });
  case Fn::Minimum:
    return map([](double a, double b) { return a < b || std::isnan(a) ? a : b; });
  case Fn::Fma:
    return map([](double a, double b, double c) { return std::fma(a, b, c); });
  case Fn::Exp:
    return map([](double x) { return std::exp(x); });
  case Fn::Log:
    return map([](double x) { return std::log(x); });
  case Fn::Exp2:
    return map([](double x) { return std::exp2(x); });
  case Fn::Log2:
    return map([](double x) { return std::log2(x); });
  case Fn::Log1p:
    return map([](double x) { return std::log1p(x); });
  case Fn::Sqrt:
    return map([](double x) { return std::sqrt(x); });
  case Fn::Rsqrt:
    return map([](double x) { return 1 / std::sqrt(x); });
  case Fn::Tanh:
    return map([](double x) { return std::tanh(x); });
  case Fn::Sigmoid:
    return map(sigmoid);
  case Fn::LogSigmoid:
    return map([](double x) { return std::min(x, 0.0) - std::log1p(std::exp(-std::abs(x))); });
  case Fn::Erf:
    return map([](double x) { return std::erf(x); });
  case Fn::Sin:
    return map([](double x) { return std::sin(x); });
  case Fn::Cos:
    return map([](double x) { return std::cos(x); });
  case Fn::Round:
    return map([](double x) { return std::nearbyint(x); });
  case Fn::Floor:
    return map([](double x) { return std::floor(x); });
  case Fn::ToInt:
    return map(saturate);
  case Fn::Bits:
    return map([](double x) {
      return int64_t{std::bit_cast<uint32_t>(std::isnan(x) ? NAN : static_cast<float>(x))};
    });
  case Fn::OrderKey:
    return map([](double x) {
      int64_t magnitude = std::bit_cast<int32_t>(std::abs(static_cast<float>(x)));
      return std::isnan(x) ? INT32_MIN + 1 : (x < 0 ? -magnitude : magnitude);
    });
  case Fn::SortKey:
    return map([](double x) {
      int64_t magnitude = std::bit_cast<int32_t>(std::abs(static_cast<float>(x)));
      return std::isnan(x) ? INT32_MIN : (std::signbit(x) ? ~magnitude : magnitude);
    });
  default:
    return compare(fn, map);
  }
}

int64_t negate(uint64_t x) { return static_cast<int64_t>(0 - x); }

int64_t floorDivide(int64_t a, int64_t b) {
  if (b == 0 || b == -1)
    return b == 0 ? 0 : negate(a);
  return a / b - (a % b != 0 && (a < 0) != (b < 0));
}

int64_t modulo(int64_t a, int64_t b) {
  if (b == 0 || b == -1)
    return 0;
  int64_t rest = a % b;
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

// What may overflow takes unsigned operands, and so wraps.
void applyToIntegers(Fn fn, Kind kind, Mapper<int64_t> map) {
  switch (fn) {
  case Fn::Add:
    return map([](uint64_t a, uint64_t b) { return static_cast<int64_t>(a + b); });
  case Fn::Sub:
    return map([](uint64_t a, uint64_t b) { return static_cast<int64_t>(a - b); });
  case Fn::Mul:
    return map([](uint64_t a, uint64_t b) { return static_cast<int64_t>(a * b); });
  case Fn::Neg:
    return map(negate);
  case Fn::Abs:
    return map([](int64_t x) { return x < 0 ? negate(x) : x; });
  case Fn::Maximum:
    return map([](int64_t a, int64_t b) { return std::max(a, b); });
  case Fn::Minimum:
    return map([](int64_t a, int64_t b) { return std::min(a, b); });
  case Fn::FloorDiv:
    return map(floorDivide);
  case Fn::Mod:
    return map(modulo);
  case Fn::Shl:
    return map([](uint64_t a, uint64_t b) { return static_cast<int64_t>(a << (b & 63)); });
  case Fn::Shr:
    return map([](int64_t a, int64_t b) { return a >> (b & 63); });
  case Fn::And:
    return map(std::bit_and<int64_t>());
  case Fn::Or:
    return map(std::bit_or<int64_t>());
  case Fn::Xor:
    return map(std::bit_xor<int64_t>());
  case Fn::Not:
    return map([kind](int64_t x) { return kind == Kind::Boolean ? x ^ 1 : ~x; });
  case Fn::OfSortKey:
    return map([](int64_t x) {
      return double{std::bit_cast<float>(static_cast<int32_t>(x < 0 ? x ^ INT32_MAX : x))};
    });
  case Fn::ToFloat:
    return map([](int64_t x) { return static_cast<double>(x); });
  case Fn::Where:
    return map([](int64_t condition, int64_t a, int64_t b) { return condition ? a : b; });
  default:
    return compare(fn, map);
  }
}

} // namespace

void applyElementwise(Fn fn, Kind kind, llvm::ArrayRef<const Element *> operands,
                      std::span<Element> result) {
  if (kind == Kind::Float && fn != Fn::Where)
    applyToFloats(fn, {operands, result});
  else
    applyToIntegers(fn, kind, {operands, result});
}

Element stored(row::Storage storage, Element value) {
  ElementType type = elementTypeOf(storage);
  return isFloat(type) ? Element::of(roundTo(type, value.real))
                       : Element::of(wrapTo(type, value.integer));
}

} // namespace kgen
