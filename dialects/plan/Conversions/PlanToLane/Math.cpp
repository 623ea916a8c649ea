#include "dialects/plan/Conversions/PlanToLane/Math.h"

#include <numbers>

using namespace mlir;

namespace kgen::lane {
namespace {

Value approximate(Builder &b, Approximation function, Value x) {
  return ApproximateOp::create(b, b.getF32Type(), x, function);
}

/// Coefficients from the highest power down.
Value polynomial(Builder &b, Value x, ArrayRef<double> coefficients) {
  Value sum = b.f32(coefficients.front());
  for (double coefficient : coefficients.drop_front())
    sum = b.fma(sum, x, coefficient);
  return sum;
}

/// x as n ln(2) + r: 2 to the power of `sign` n, and r. NaN passes through r. The least power is 0.
/// The greatest is infinite if it `overflows`; if not, r grows instead.
std::pair<Value, Value> splitPowerOfTwo(Builder &b, Value x, int sign, bool overflows) {
  using std::numbers::ln2;
  x = sign > 0 ? b.max(-127.2 * ln2, x) : b.min(127.2 * ln2, x);
  if (overflows)
    x = sign > 0 ? b.min(128.4 * ln2, x) : b.max(-128.4 * ln2, x);
  double magic = 0x1.8p23 + 127; // Leaves the biased exponent in the low bits.
  Value shifted = b.fma(x, sign * std::numbers::log2e, magic);
  if (!overflows)
    shifted = b.min(magic + 127, shifted);
  Value n = b.sub(shifted, magic);
  Value power = b.fromBits(b.shl(b.bitsOf(shifted), 23));
  if (b.has(Feature::Fma)) // The constant's rounding costs an ulp for every 30 in n.
    return {power, b.fma(n, -sign * ln2, x)};
  constexpr double ln2High = 0.693359375;
  return {power, b.fma(n, sign * (ln2High - ln2), b.fma(n, -sign * ln2High, x))};
}

/// exp(x) as a product of two factors, so that a caller can fuse it with an addition.
std::pair<Value, Value> expFactors(Builder &b, Value x) {
  if (!b.has(Feature::Approximations)) {
    // Normal results have 255 values of n, and floats only 254 powers. So the last takes r up to
    // ln(2), and the polynomial is fitted that far.
    auto [power, r] = splitPowerOfTwo(b, x, 1, false);
    return {power, polynomial(b, r,
                              {0.00162992522, 0.00832125545, 0.0416192822, 0.166671783, 0.500002325,
                               0.999999881, 1})};
  }
  // Rounding x * log2(e) costs |x| ulps, which the second factor gives back. Saturation keeps
  // that factor positive and finite whatever x is.
  Value power = b.mul(x, std::numbers::log2e);
  Value lost = b.fma(power, -std::numbers::ln2, x);
  return {approximate(b, Approximation::Exp2, power),
          b.add(approximate(b, Approximation::Saturate, b.add(lost, 0.5)), 0.5)};
}

Value copySign(Builder &b, Value magnitude, Value sign) {
  return b.fromBits(b.bitOr(b.bitsOf(magnitude), b.bitAnd(b.bitsOf(sign), INT32_MIN)));
}

/// |x| * 2 / pi modulo 4, with 62 bits of fraction: exact enough for any float of 0.5 or more.
Value quarterTurnsOf(Builder &b, Value x) {
  static constexpr std::array<uint32_t, 8> twoOverPi{
      0, 0xa2f9836e, 0x4e441529, 0xfc2757d1, 0xf534ddc0, 0xdb629599, 0x3c439041, 0xfe5163ab};
  Value bits = b.bitsOf(b.abs(x));
  Value mantissa = b.resizeUnsigned(b.bitOr(b.bitAnd(bits, 0x7fffff), 0x800000), 64);
  // Bits of 2 / pi before this place only add whole turns.
  Value place = b.max(b.sub(b.shr(bits, 23), 120), 0);
  Values words;
  for (size_t offset = 0; offset < 4; ++offset) {
    Value word = b.i32(twoOverPi[offset]);
    for (size_t first = 1; first < 5; ++first)
      word = b.select(b.eq(b.shr(place, 5), first), twoOverPi[first + offset], word);
    words.push_back(b.resizeUnsigned(word, 64));
  }
  Value shift = b.resizeUnsigned(b.sub(32, b.bitAnd(place, 31)), 64);
  auto product = [&](size_t at) {
    Value window = b.shr(b.bitOr(b.shl(words[at], 32), words[at + 1]), shift);
    return b.mul(mantissa, b.bitAnd(window, 0xffffffff));
  };
  return b.add(b.add(b.shl(product(0), 32), product(1)), b.shr(product(2), 32));
}

} // namespace

Value exp(Builder &b, Value x) {
  if (b.has(Feature::Libm))
    return math::ExpOp::create(b, x);
  auto [scale, factor] = expFactors(b, x);
  return b.mul(scale, factor);
}

Value exp2(Builder &b, Value x) {
  if (b.has(Feature::Libm))
    return math::Exp2Op::create(b, x);
  Value bounded = b.min(130.0, b.max(-152.0, x)); // NaN passes through both.
  Value whole = roundToEven(b, bounded);
  Value factor = polynomial(b, b.sub(bounded, whole),
                            {1.52527338e-5, 1.54035304e-4, 1.33335581e-3, 9.61812911e-3,
                             5.55041087e-2, 0.240226507, 0.693147181, 1});
  // In two steps, since neither a subnormal nor an overflowing power has an exponent field.
  Value n = b.sub(b.bitsOf(b.add(whole, 0x1.8p23)), b.bitsOf(b.f32(0x1.8p23))), half = b.sar(n, 1);
  auto power = [&](Value exponent) { return b.fromBits(b.shl(b.add(exponent, 127), 23)); };
  return b.mul(b.mul(factor, power(half)), power(b.sub(n, half)));
}

Value log2(Builder &b, Value x) {
  if (b.has(Feature::Libm))
    return math::Log2Op::create(b, x);
  // A subnormal's bits, as a number, are a normal float with the same digits.
  Value bits = b.bitsOf(x), isSubnormal = b.lt(bits, 0x800000);
  bits = b.select(isSubnormal, b.bitsOf(b.toFloat(bits)), bits);
  Value exponent = b.sar(b.sub(bits, b.bitsOf(b.f32(std::numbers::sqrt2 / 2))), 23);
  Value mantissa = b.fromBits(b.sub(bits, b.shl(exponent, 23)));
  // log(m) is 2 atanh(s), and s is 0 at a power of two.
  Value s = b.mul(b.sub(mantissa, 1.0), reciprocal(b, b.add(mantissa, 1.0)));
  constexpr double c = 2 * std::numbers::log2e;
  Value series = polynomial(b, b.mul(s, s), {c / 9, c / 7, c / 5, c / 3, c});
  Value result = b.fma(s, series, b.toFloat(b.sub(exponent, b.select(isSubnormal, b.i32(149), 0))));
  Value special = b.select(b.eq(b.shl(b.bitsOf(x), 1), 0), b.f32(-INFINITY),
                           b.select(b.gt(b.bitsOf(x), 0), x, double{NAN}));
  return b.select(b.bitAnd(b.gt(b.bitsOf(x), 0), b.lt(b.bitsOf(x), 0x7f800000)), result, special);
}

Value sigmoid(Builder &outer, Value argument) {
  return outer.helper("sigmoid", argument, [](Builder &b, ValueRange x) {
    if (b.has(Feature::Libm))
      return b.div(1.0, b.add(1.0, exp(b, b.neg(x[0]))));
    if (!b.has(Feature::Approximations)) {
      // exp(r) is (a + r) / (a - r) for a = r coth(r / 2), and that division is free here.
      auto [power, r] = splitPowerOfTwo(b, x[0], -1, true);
      Value a = polynomial(b, b.mul(r, r), {-1 / 360.0, 1 / 6.0, 2});
      Value above = b.add(a, r);
      return b.div(above, b.fma(power, b.sub(a, r), above));
    }
    auto [scale, factor] = expFactors(b, b.neg(x[0]));
    return coarseReciprocal(b, b.fma(scale, factor, 1.0));
  });
}

Value tanh(Builder &b, Value x) {
  if (b.has(Feature::Approximations)) {
    // Near 0 the difference would lose its digits, so a polynomial takes over.
    Value magnitude = b.abs(x), square = b.mul(x, x);
    Value growth = approximate(b, Approximation::Exp2, b.mul(magnitude, 2 * std::numbers::log2e));
    Value far = b.fma(coarseReciprocal(b, b.add(growth, 1.0)), -2.0, 1.0);
    Value series = polynomial(
        b, square, {-0.00570491078, 0.0206390222, -0.0537396962, 0.13331442, -0.333332819});
    Value near = b.fma(b.mul(series, square), magnitude, magnitude);
    return copySign(b, b.select(b.ge(magnitude, 0.625), far, near), x);
  }
  // MLIR's formula reaches 1 only with fused multiply-adds.
  constexpr double saturated = 7.9988;
  Value result = math::TanhOp::create(b, x);
  if (b.has(Feature::Fma) || b.has(Feature::Libm))
    return result;
  return b.select(b.gt(x, saturated), 1.0, b.select(b.lt(x, -saturated), -1.0, result));
}

Value logSigmoid(Builder &outer, Value argument) {
  return outer.helper("logsigmoid", argument, [](Builder &b, ValueRange x) {
    Value e = exp(b, b.neg(b.abs(x[0])));
    Value least = b.min(0.0, x[0]);
    if (b.has(Feature::Libm))
      return b.sub(least, Value(math::Log1pOp::create(b, e)));
    // log(1 + e) is 2 atanh(s), and s is at most 1/3.
    Value s = b.mul(e, coarseReciprocal(b, b.add(e, 2.0)));
    Value series =
        polynomial(b, b.mul(s, s), {2 / 11.5, 2 / 11.0, 2 / 9.0, 2 / 7.0, 2 / 5.0, 2 / 3.0, 2});
    return b.fma(b.neg(s), series, least);
  });
}

Value reciprocal(Builder &b, Value x) {
  return b.has(Feature::Approximations) ? approximate(b, Approximation::Reciprocal, x)
                                        : b.div(1.0, x);
}

Value coarseReciprocal(Builder &b, Value x) {
  return b.has(Feature::Approximations) ? approximate(b, Approximation::CoarseReciprocal, x)
                                        : b.div(1.0, x);
}

Value divide(Builder &b, Value x, Value y) {
  APFloat known(0.0F);
  if (!b.has(Feature::SlowDivision) || !matchPattern(y, m_ConstantFloat(&known)) ||
      std::abs(ilogb(known) / 2) > 30)
    return b.div(x, y);
  // One correction does as well.
  double inverse = 1.0 / known.convertToFloat();
  Value rough = b.mul(x, inverse);
  Value excess = b.fma(b.neg(rough), y, x);
  return b.select(b.lt(b.abs(excess), b.abs(x)), b.fma(excess, inverse, rough), rough);
}

Value rsqrt(Builder &b, Value x) {
  return b.has(Feature::Approximations) ? approximate(b, Approximation::Rsqrt, x)
                                        : b.div(1.0, Value(math::SqrtOp::create(b, x)));
}

Value erf(Builder &b, Value x) {
  if (b.has(Feature::Libm))
    return math::ErfOp::create(b, x);
  // Near 0 a polynomial, and farther out one for the logarithm of what is missing to 1.
  Value magnitude = b.abs(x);
  Value series = polynomial(
      b, b.mul(x, x),
      {-0.000609031704, 0.00501195481, -0.0267789047, 0.112821408, -0.376125246, 0.128379151});
  Value logarithm = polynomial(
      b, b.min(4.0, magnitude),
      {-0.00181982061, 0.0225820933, -0.131751582, -0.938405514, -1.61639297, -0.00262879208});
  Value missing = b.has(Feature::Approximations) ? approximate(b, Approximation::Exp2, logarithm)
                                                 : exp2(b, logarithm);
  Value far = b.sub(b.f32(1), missing), near = b.fma(series, magnitude, magnitude);
  return copySign(b, b.select(b.ge(magnitude, 0.9), far, near), x);
}

Value sine(Builder &b, Value x, int quarterTurns) {
  if (b.has(Feature::Libm))
    return quarterTurns ? Value(math::CosOp::create(b, x)) : math::SinOp::create(b, x);
  Value turns = quarterTurnsOf(b, x);
  Value nearest = b.resize(b.shr(b.add(turns, int64_t{1} << 61), 62), 32);
  Value fraction = b.shl(turns, 2);
  Value high = b.toFloat(b.resize(b.sar(fraction, 32), 32));
  Value low = b.toFloat(b.resize(b.shr(b.bitAnd(fraction, 0xffffffff), 1), 32));
  Value isSmall = b.lt(b.abs(x), 0.5);
  Value r =
      b.select(isSmall, b.abs(x), b.mul(b.fma(low, 0x1p-31, high), std::numbers::pi / 2 * 0x1p-32));
  Value quadrant = b.add(b.select(isSmall, 0, nearest), quarterTurns);

  Value square = b.mul(r, r);
  Value odd = b.mul(r, polynomial(b, square, {1 / 362880.0, -1 / 5040.0, 1 / 120.0, -1 / 6.0, 1}));
  Value even = polynomial(b, square, {1 / 40320.0, -1 / 720.0, 1 / 24.0, -0.5, 1});
  Value bits = b.bitsOf(b.select(b.eq(b.bitAnd(quadrant, 1), 0), odd, even));
  bits = b.bitXor(bits, b.shl(b.bitAnd(quadrant, 2), 30));
  if (quarterTurns == 0)
    bits = b.bitXor(bits, b.bitAnd(b.bitsOf(x), INT32_MIN));
  return b.select(b.lt(b.abs(x), double{INFINITY}), b.fromBits(bits), double{NAN});
}

Value roundToEven(Builder &b, Value x) {
  if (b.has(Feature::Fma) || b.has(Feature::Libm))
    return math::RoundEvenOp::create(b, x);
  Value whole = b.sub(b.add(b.abs(x), 0x1p23), 0x1p23);
  return b.select(b.lt(b.abs(x), 0x1p23), copySign(b, whole, x), x);
}

Value floor(Builder &b, Value x) {
  if (b.has(Feature::Fma) || b.has(Feature::Libm))
    return math::FloorOp::create(b, x);
  Value nearest = roundToEven(b, x);
  return b.select(b.gt(nearest, x), b.sub(nearest, 1.0), nearest);
}

Value saturateToInteger(Builder &outer, Value argument) {
  if (outer.has(Feature::Saturation))
    return arith::FPToSIOp::create(outer, outer.getI32Type(), argument);
  return outer.helper("to_i32", argument, [](Builder &b, ValueRange x) {
    Value inside = b.select(b.isNan(x[0]), 0.0, b.min(b.max(x[0], -0x1p31), 0x1p31 - 128));
    Value whole = arith::FPToSIOp::create(b, b.getI32Type(), inside);
    return b.select(b.ge(x[0], 0x1p31), INT32_MAX, whole);
  });
}

Value extreme(Builder &outer, bool largest, Value x, Value y) {
  if (x.getType().isInteger(1))
    return largest ? outer.bitOr(x, y) : outer.bitAnd(x, y);
  if (!x.getType().isF32())
    return largest ? outer.max(x, y) : outer.min(x, y);
  if (outer.has(Feature::NanMaximum))
    return largest ? outer.binary<arith::MaximumFOp>(x, y) : outer.binary<arith::MinimumFOp>(x, y);
  if (APFloat bound(0.0F);
      matchPattern(y, m_ConstantFloat(&bound)) && !bound.isNaN() && !outer.has(Feature::Calls))
    return largest ? outer.max(y, x) : outer.min(y, x);
  return outer.helper(largest ? "maximum" : "minimum", {x, y}, [&](Builder &b, ValueRange v) {
    return b.select(b.isNan(v[0]), v[0], largest ? b.max(v[0], v[1]) : b.min(v[0], v[1]));
  });
}

Value largerNumber(Builder &b, Value x, Value number) {
  return b.has(Feature::NumberMaximum) ? b.binary<arith::MaxNumFOp>(x, number) : b.max(x, number);
}

Value lowestBit(Builder &b, Value word) {
  if (b.has(Feature::CountZeros))
    return math::CountTrailingZerosOp::create(b, word);
  // Few vector units count bits, but all convert a power of two to a float.
  Value power = b.toFloat(b.bitAnd(word, b.neg(word)));
  return b.sub(b.bitAnd(b.shr(b.bitsOf(power), 23), 0xff), 127);
}

Value orderKey(Builder &outer, Value argument) {
  return outer.helper("order_key", argument, [](Builder &b, ValueRange x) {
    Value bits = b.bitsOf(x[0]);
    return b.select(b.isNan(x[0]), noKey + 1,
                    b.select(b.lt(bits, 0), b.sub(INT32_MIN, bits), bits));
  });
}

Value valueOfKey(Builder &b, Value key) {
  return b.fromBits(b.select(b.lt(key, 0), b.sub(INT32_MIN, key), key));
}

} // namespace kgen::lane
