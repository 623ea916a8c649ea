#include "dialects/plan/Conversions/PlanToLane/Elementwise.h"

#include "dialects/plan/Conversions/PlanToLane/Math.h"
#include "dialects/plan/IR/Plan.h"

using namespace mlir;
using kgen::row::Fn;

namespace kgen::lane {
namespace {

Value flipIfNegative(Builder &b, Value word) { return b.bitXor(word, b.shr(b.sar(word, 31), 1)); }

/// Python's quotient or remainder. Divisors of 0 and -1 would trap, so they go round the division.
Value divideDownward(Builder &outer, Value dividend, Value divisor, bool wantsQuotient) {
  std::string name = fmt::format("{}{}", wantsQuotient ? "floor_divide" : "modulo",
                                 dividend.getType().getIntOrFloatBitWidth());
  return outer.helper(name, {dividend, divisor}, [&](Builder &b, ValueRange v) {
    Value isSpecial = b.bitOr(b.eq(v[1], 0), b.eq(v[1], -1));
    Value safe = b.select(isSpecial, 1, v[1]);
    Value quotient = b.binary<arith::DivSIOp>(v[0], safe);
    Value remainder = b.sub(v[0], b.mul(quotient, safe));
    Value roundedUp = b.bitAnd(b.ne(remainder, 0), b.lt(b.bitXor(remainder, safe), 0));
    if (!wantsQuotient)
      return b.select(roundedUp, b.add(remainder, safe), remainder);
    return b.select(isSpecial, b.mul(v[0], v[1]),
                    b.select(roundedUp, b.sub(quotient, 1), quotient));
  });
}

/// A count as large as the type is possible only where the ranges prove the result 0 or -1.
Value shiftCount(Builder &b, Value count) {
  return b.min(count, count.getType().getIntOrFloatBitWidth() - 1);
}

} // namespace

Value applyMap(Builder &b, row::MapOp op, ArrayRef<Value> inputs) {
  Value x = inputs.front();
  Value y = inputs.back();
  switch (op.getFn()) {
  case Fn::Add:
    return b.add(x, y);
  case Fn::Sub:
    return b.sub(x, y);
  case Fn::Mul:
    return b.mul(x, y);
  case Fn::Neg:
    return b.neg(x);
  case Fn::Abs:
    return b.abs(x);
  case Fn::Maximum:
    return extreme(b, true, x, y);
  case Fn::Minimum:
    return extreme(b, false, x, y);
  case Fn::Div:
    if (auto isModerate = op->getAttrOfType<BoolAttr>(plan::approximateAttribute))
      return isModerate.getValue() ? coarseReciprocal(b, y) : reciprocal(b, y);
    return divide(b, x, y);
  case Fn::Fma:
    return b.fma(x, inputs[1], y);
  case Fn::Exp:
    return exp(b, x);
  case Fn::Log:
    return math::LogOp::create(b, x);
  case Fn::Exp2:
    return exp2(b, x);
  case Fn::Log2:
    return log2(b, x);
  case Fn::Log1p:
    return math::Log1pOp::create(b, x);
  case Fn::Sqrt:
    if (op->hasAttr(plan::approximateAttribute))
      return ApproximateOp::create(b, x.getType(), x, Approximation::Sqrt);
    return math::SqrtOp::create(b, x);
  case Fn::Rsqrt:
    return rsqrt(b, x);
  case Fn::Tanh:
    return tanh(b, x);
  case Fn::Sigmoid:
    return sigmoid(b, x);
  case Fn::LogSigmoid:
    return logSigmoid(b, x);
  case Fn::Erf:
    return erf(b, x);
  case Fn::Sin:
    return sine(b, x, 0);
  case Fn::Cos:
    return sine(b, x, 1);
  case Fn::Round:
    return roundToEven(b, x);
  case Fn::Floor:
    return floor(b, x);
  case Fn::FloorDiv:
    return divideDownward(b, x, y, true);
  case Fn::Mod:
    return divideDownward(b, x, y, false);
  case Fn::Shl:
    return b.shl(x, shiftCount(b, y));
  case Fn::Shr:
    return b.sar(x, shiftCount(b, y));
  case Fn::And:
    return b.bitAnd(x, y);
  case Fn::Or:
    return b.bitOr(x, y);
  case Fn::Xor:
    return b.bitXor(x, y);
  case Fn::Not:
    return b.bitNot(x);
  case Fn::Lt:
    return b.lt(x, y);
  case Fn::Le:
    return b.le(x, y);
  case Fn::Gt:
    return b.gt(x, y);
  case Fn::Ge:
    return b.ge(x, y);
  case Fn::Eq:
    return b.eq(x, y);
  case Fn::Ne:
    return b.ne(x, y);
  case Fn::Where:
    return b.select(x, inputs[1], y);
  case Fn::ToFloat:
    return x.getType().isInteger(1) ? b.select(x, b.f32(1), 0.0) : b.toFloat(x);
  case Fn::ToInt:
    return saturateToInteger(b, x);
  case Fn::Bits:
    // Each target makes a NaN of its own.
    return b.resizeUnsigned(b.select(b.isNan(x), 0x7fc00000, b.bitsOf(x)), 64);
  case Fn::OrderKey:
    return orderKey(b, x);
  case Fn::SortKey:
    return b.select(b.isNan(x), INT32_MIN, flipIfNegative(b, b.bitsOf(x)));
  case Fn::OfSortKey:
    return b.fromBits(flipIfNegative(b, b.resize(x, 32)));
  }
  llvm_unreachable("an unknown elementwise function");
}

} // namespace kgen::lane
