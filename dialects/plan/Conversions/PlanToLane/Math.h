// The language's float functions, stable over the whole range, from what every target has.
#pragma once

#include "dialects/plan/Conversions/PlanToLane/Builder.h"

namespace kgen::lane {

Value exp(Builder &b, Value x);
/// Exact where the result is a power of two, or whole.
Value exp2(Builder &b, Value x);
Value log2(Builder &b, Value x);
Value tanh(Builder &b, Value x);
Value sigmoid(Builder &b, Value x);
Value logSigmoid(Builder &b, Value x);
Value reciprocal(Builder &b, Value x);
/// May flush a subnormal result.
Value coarseReciprocal(Builder &b, Value x);
Value divide(Builder &b, Value x, Value y);
Value rsqrt(Builder &b, Value x);
Value erf(Builder &b, Value x);
/// sin(x + quarterTurns * pi / 2).
Value sine(Builder &b, Value x, int quarterTurns);
Value roundToEven(Builder &b, Value x);
Value floor(Builder &b, Value x);
Value saturateToInteger(Builder &b, Value x);

/// The larger or smaller of two values of any kind. NaN wins.
Value extreme(Builder &b, bool largest, Value x, Value y);

/// The larger of `x` and a `number` that is not NaN. A NaN `x` loses.
Value largerNumber(Builder &b, Value x, Value number);

/// The place of the lowest set bit of an i32 that is not 0.
Value lowestBit(Builder &b, Value word);

/// An i32 that orders as `topk` ranks: both zeros alike, and NaN just above `noKey`.
Value orderKey(Builder &b, Value x);
Value valueOfKey(Builder &b, Value key);
inline constexpr int64_t noKey = INT32_MIN;

} // namespace kgen::lane
