#include "dialects/plan/Conversions/PlanToLane/Rounding.h"

using namespace mlir;
using kgen::row::Storage;

namespace kgen::lane {
namespace {

/// A float format with a shorter exponent than f32's.
struct SmallFloat {
  int64_t bits;
  int64_t mantissa;
  int64_t bias;
  int64_t firstSpecial; ///< The least magnitude code that is not finite.
  int64_t nan;
  double limit; ///< Magnitudes are clamped to this: it either saturates or encodes as infinity.

  int64_t dropped() const { return 23 - mantissa; }
  int64_t rebias() const { return (127 - bias) << 23; }
  double power(int64_t exponent) const {
    return std::ldexp(1.0, static_cast<int>(exponent - bias));
  }
};
constexpr SmallFloat half{16, 10, 15, 0x7c00, 0x7e00, 65536};
constexpr SmallFloat e4m3{8, 3, 7, 0x7f, 0x7f, 448};
constexpr SmallFloat e5m2{8, 2, 15, 0x7c, 0x7f, 57344};

const SmallFloat &formatOf(Storage storage) {
  return storage == Storage::F16 ? half : storage == Storage::F8E5M2 ? e5m2 : e4m3;
}

/// Adds what makes dropping the low `dropped` bits round to nearest even.
Value nudgeToEven(Builder &b, Value bits, int64_t dropped) {
  return b.add(b.add(bits, (1 << (dropped - 1)) - 1), b.bitAnd(b.shr(bits, dropped), 1));
}

Value widen(Builder &b, const SmallFloat &format, Value code) {
  int64_t sign = int64_t{1} << (format.bits - 1);
  Value magnitude = b.bitAnd(code, sign - 1);
  Value shifted = b.shl(magnitude, format.dropped());
  Value subnormal = b.bitsOf(b.mul(b.toFloat(magnitude), format.power(1 - format.mantissa)));
  Value bits =
      b.select(b.lt(magnitude, 1 << format.mantissa), subnormal, b.add(shifted, format.rebias()));
  bits = b.select(b.ge(magnitude, format.firstSpecial), b.bitOr(shifted, 0x7f800000), bits);
  return b.fromBits(b.bitOr(bits, b.shl(b.bitAnd(code, sign), 32 - format.bits)));
}

Value narrow(Builder &b, const SmallFloat &format, Value x) {
  // With integers, since a float's absolute value may keep the sign of a NaN.
  Value magnitude = b.bitAnd(b.bitsOf(x), INT32_MAX);
  Value codedAsNan = b.i32((format.nan << format.dropped()) + format.rebias());
  magnitude = b.select(b.gt(magnitude, 0x7f800000), codedAsNan,
                       b.min(magnitude, b.bitsOf(b.f32(format.limit))));
  Value exponent = b.max(b.bitAnd(magnitude, 0x7f800000), format.rebias() + (1 << 23));
  // A float whose last bit weighs as much as the code's. Adding it rounds, and leaves the mantissa
  // in the low bits of the sum, beside an even number that changes the exponent's bias.
  int64_t codes = int64_t{1} << format.bits;
  int64_t rebias = -((128 - format.bias) << format.mantissa) & (codes - 1);
  Value magic = b.fromBits(b.add(exponent, (format.dropped() << 23) + rebias));
  Value code =
      b.add(b.bitsOf(b.add(b.fromBits(magnitude), magic)), b.shr(exponent, format.dropped()));
  return b.bitOr(b.bitAnd(code, codes - 1),
                 b.bitAnd(b.shr(b.bitsOf(x), 32 - format.bits), codes / 2));
}

/// The rounded value in the high half, and noise in the low.
Value roundToBf16(Builder &b, Value x) {
  return b.select(b.isNan(x), 0x7fc00000, nudgeToEven(b, b.bitsOf(x), 16));
}

Value widenFloat(Builder &b, Storage storage, Value code) {
  if (storage == Storage::BF16)
    return b.fromBits(b.shl(code, 16));
  if (storage ==
      Storage::F8E8M0) { // Its least value is subnormal in f32, and its last code is NaN.
    Value exponent = b.bitAnd(code, 0xff);
    Value isAtEnd = b.bitOr(b.eq(exponent, 0), b.eq(exponent, 0xff));
    return b.fromBits(b.bitOr(b.shl(exponent, 23), b.select(isAtEnd, b.i32(0x400000), 0)));
  }
  if (storage != Storage::F16 || !b.has(Feature::F16))
    return widen(b, formatOf(storage), code);
  Value narrowed = arith::BitcastOp::create(b, b.getF16Type(), b.resize(code, 16));
  return arith::ExtFOp::create(b, b.getF32Type(), narrowed);
}

Value narrowFloat(Builder &b, Storage storage, Value x) {
  if (storage == Storage::BF16)
    return b.shr(roundToBf16(b, x), 16);
  if (storage == Storage::F8E8M0) { // A tie goes up, except from its least value.
    Value magnitude = b.bitAnd(b.bitsOf(x), INT32_MAX);
    Value nudge = b.select(b.lt(magnitude, 0x800000), b.i32(0x3fffff), 0x400000);
    return b.select(b.gt(magnitude, 0x7f800000), 0xff,
                    b.shr(b.add(b.min(magnitude, 0x7f000000), nudge), 23));
  }
  if (storage != Storage::F16 || !b.has(Feature::F16))
    return narrow(b, formatOf(storage), x);
  Value narrowed = arith::TruncFOp::create(b, b.getF16Type(), x);
  return b.resizeUnsigned(arith::BitcastOp::create(b, b.getI16Type(), narrowed), 32);
}

Value packOne(Builder &b, Storage storage, Value x) {
  int64_t bits = 8 * row::byteWidth(storage);
  if (!x.getType().isF32())
    return b.bitAnd(b.resizeUnsigned(x, 32), (1 << bits) - 1);
  if (auto origin = b.origins.find(x);
      origin != b.origins.end() && origin->second.storage == storage)
    return b.bitAnd(b.shr(origin->second.word, origin->second.slot * bits), (1 << bits) - 1);
  return b.helper(("to_" + row::stringifyStorage(storage)).str(), x,
                  [&](Builder &in, ValueRange v) { return narrowFloat(in, storage, v[0]); });
}

/// The word that all of `values` were widened from, in order, or null.
Value commonOrigin(Builder &b, Storage storage, ArrayRef<Value> values) {
  Value word = b.origins.lookup(values.front()).word;
  for (auto [slot, value] : llvm::enumerate(values)) {
    Builder::Origin origin = b.origins.lookup(value);
    if (origin.word != word || origin.storage != storage || std::cmp_not_equal(origin.slot, slot))
      return nullptr;
  }
  return word;
}

Value packPair(Builder &b, Storage storage, Value low, Value high) {
  bool isF8 = storage == Storage::F8E4M3;
  bool isInstruction = isF8 ? b.has(Feature::RoundF8)
                            : row::byteWidth(storage) == 2 &&
                                  (b.has(Feature::RoundPairs) ||
                                   (storage == Storage::BF16 && b.has(Feature::RoundBf16)));
  if (low.getType().isF32() && isInstruction) {
    Type format = isF8 ? Type(b.getType<Float8E4M3FNType>())
                       : (storage == Storage::F16 ? b.getF16Type() : b.getBF16Type());
    return RoundPairOp::create(b, b.getI32Type(), low, high ? high : low, format);
  }
  if (!high)
    return packOne(b, storage, low);
  Value upper = storage == Storage::BF16 && !b.origins.contains(high)
                    ? b.bitAnd(roundToBf16(b, high), 0xffff0000)
                    : b.shl(packOne(b, storage, high), 8 * row::byteWidth(storage));
  return b.bitOr(packOne(b, storage, low), upper);
}

} // namespace

Value unpack(Builder &b, Storage storage, Value word, int64_t slot) {
  int64_t bits = 8 * row::byteWidth(storage);
  const row::TypeFacts &type = row::factsOf(storage);
  if (!type.isFloat && type.isSigned)
    return b.sar(b.shl(word, 32 - (slot + 1) * bits), 32 - bits);
  Value code = b.shr(word, slot * bits);
  if (!type.isFloat && !type.isBool)
    return b.bitAnd(code, (1 << bits) - 1);
  if (storage == Storage::Bool)
    return b.ne(b.bitAnd(code, 0xff), 0);
  Value value =
      storage == Storage::BF16 && slot == 1
          ? b.fromBits(b.bitAnd(word, 0xffff0000))
          : b.helper(("from_" + row::stringifyStorage(storage)).str(), code,
                     [&](Builder &in, ValueRange v) { return widenFloat(in, storage, v[0]); });
  if (storage != Storage::F8E5M2) // Storing one of its infinities saturates, and so is no copy.
    b.origins[value] = {storage, word, slot};
  return value;
}

Value pack(Builder &b, Storage storage, ArrayRef<Value> values) {
  if (Value word = commonOrigin(b, storage, values))
    return word;
  Value low = packPair(b, storage, values[0], values.size() > 1 ? values[1] : nullptr);
  if (values.size() <= 2)
    return low;
  return b.bitOr(low, b.shl(packPair(b, storage, values[2], values[3]), 16));
}

Value packFactors(Builder &b, Value low, Value high) {
  if (!b.has(Feature::RoundFactors) || commonOrigin(b, Storage::BF16, {low, high}))
    return pack(b, Storage::BF16, {low, high});
  return RoundPairOp::create(b, b.getI32Type(), low, high, b.getBF16Type());
}

} // namespace kgen::lane
