#include "compiler/tensors/ElementType.h"

#include "compiler/support/Error.h"

#include <bit>
#include <cmath>
#include <cstring>

namespace kgen {
namespace {

static_assert(std::endian::native == std::endian::little, "tensor files are little-endian");

struct TypeFacts {
  llvm::StringLiteral name;
  llvm::StringLiteral safetensorsName;
  int64_t bytes;
};

constexpr TypeFacts typeFacts[] = {{"f32", "F32", 4},        {"f16", "F16", 2}, {"bf16", "BF16", 2},
                                   {"f8e4m3", "F8_E4M3", 1}, {"i64", "I64", 8}, {"i32", "I32", 4},
                                   {"i8", "I8", 1},          {"u8", "U8", 1},   {"bool", "BOOL", 1},
                                   {"f64", "F64", 8},        {"i16", "I16", 2}, {"u16", "U16", 2},
                                   {"u32", "U32", 4}};

/// A codec turns a number into the bits of one type, and back.
template <class T>
struct NativeCodec {
  using Bits = T;
  using Number = std::conditional_t<std::is_floating_point_v<T>, double, int64_t>;
  static Number widen(Bits bits) { return bits; }
  static Bits narrow(Number x) { return static_cast<Bits>(x); }
};

struct BoolCodec {
  using Bits = uint8_t;
  using Number = int64_t;
  static Number widen(Bits bits) { return bits != 0; }
  static Bits narrow(Number x) { return x != 0; }
};

/// Goes through f32, as every target does.
struct BFloatCodec {
  using Bits = uint16_t;
  using Number = double;
  static Number widen(Bits bits) { return std::bit_cast<float>(uint32_t{bits} << 16); }
  static Bits narrow(Number x) {
    auto bits = std::bit_cast<uint32_t>(static_cast<float>(x));
    return std::isnan(x) ? (bits >> 16) | 0x40 : (bits + 0x7fff + ((bits >> 16) & 1)) >> 16;
  }
};

/// An IEEE-like float whose finite magnitudes end at the bits `Largest`. Greater ones become
/// `Overflow`, and any pattern above that is a NaN.
template <class T, int Mantissa, int Bias, T Largest, T Overflow, T QuietNan>
struct SmallFloatCodec {
  using Bits = T;
  using Number = double;
  static constexpr unsigned signBit = 1U << (8 * sizeof(T) - 1);

  static double powerOfTwo(int exponent) {
    return std::bit_cast<double>(static_cast<uint64_t>(exponent + 1023) << 52);
  }

  static Number widen(Bits bits) {
    int magnitude = bits & (signBit - 1), exponent = std::max(magnitude >> Mantissa, 1);
    double value =
        (magnitude - ((exponent - 1) << Mantissa)) * powerOfTwo(exponent - Bias - Mantissa);
    if (magnitude > Largest)
      value = magnitude == Overflow ? INFINITY : NAN;
    return bits & signBit ? -value : value;
  }

  static Bits narrow(Number x) {
    unsigned sign = std::signbit(x) ? signBit : 0;
    if (std::isnan(x))
      return sign | QuietNan;
    double magnitude = std::min(std::abs(x), 0x1p20);
    int exponent = static_cast<int>(std::bit_cast<uint64_t>(magnitude) >> 52) - 1023;
    exponent = std::max(exponent, 1 - Bias);
    // A mantissa that rounds up to the next power of two carries into the exponent.
    int bits = ((exponent + Bias - 1) << Mantissa) +
               static_cast<int>(std::nearbyint(magnitude * powerOfTwo(Mantissa - exponent)));
    return sign | (bits > Largest ? Overflow : bits);
  }
};

template <class Visitor>
auto withFloatCodec(ElementType type, Visitor visit) {
  switch (type) {
  case ElementType::F32:
    return visit(NativeCodec<float>());
  case ElementType::F64:
    return visit(NativeCodec<double>());
  case ElementType::BF16:
    return visit(BFloatCodec());
  case ElementType::F16:
    return visit(SmallFloatCodec<uint16_t, 10, 15, 0x7bff, 0x7c00, 0x7e00>());
  case ElementType::F8E4M3:
    return visit(SmallFloatCodec<uint8_t, 3, 7, 0x7e, 0x7e, 0x7f>());
  default:
    bug("an integer type was used as a float type");
  }
}

template <class Visitor>
auto withIntegerCodec(ElementType type, Visitor visit) {
  switch (type) {
  case ElementType::I64:
    return visit(NativeCodec<int64_t>());
  case ElementType::I32:
    return visit(NativeCodec<int32_t>());
  case ElementType::I16:
    return visit(NativeCodec<int16_t>());
  case ElementType::I8:
    return visit(NativeCodec<int8_t>());
  case ElementType::U32:
    return visit(NativeCodec<uint32_t>());
  case ElementType::U16:
    return visit(NativeCodec<uint16_t>());
  case ElementType::U8:
    return visit(NativeCodec<uint8_t>());
  case ElementType::Bool:
    return visit(BoolCodec());
  default:
    bug("a float type was used as an integer type");
  }
}

template <class Number>
auto decoder(const std::byte *source, std::span<Number> values) {
  return [=]<class Codec>(Codec) {
    for (size_t i = 0; i < values.size(); ++i) {
      typename Codec::Bits bits;
      std::memcpy(&bits, source + i * sizeof bits, sizeof bits);
      values[i] = static_cast<Number>(Codec::widen(bits));
    }
  };
}

template <class Number>
auto encoder(std::span<const Number> values, std::byte *destination) {
  return [=]<class Codec>(Codec) {
    for (size_t i = 0; i < values.size(); ++i) {
      typename Codec::Bits bits = Codec::narrow(static_cast<Codec::Number>(values[i]));
      std::memcpy(destination + i * sizeof bits, &bits, sizeof bits);
    }
  };
}

} // namespace

int64_t byteWidth(ElementType type) { return typeFacts[static_cast<size_t>(type)].bytes; }

llvm::StringRef nameOf(ElementType type) { return typeFacts[static_cast<size_t>(type)].name; }

llvm::StringRef safetensorsNameOf(ElementType type) {
  return typeFacts[static_cast<size_t>(type)].safetensorsName;
}

std::optional<ElementType> parseSafetensorsType(llvm::StringRef name) {
  for (auto [index, facts] : llvm::enumerate(typeFacts))
    if (facts.safetensorsName == name)
      return static_cast<ElementType>(index);
  return std::nullopt;
}

double roundTo(ElementType type, double x) {
  return withFloatCodec(type, [x](auto codec) { return codec.widen(codec.narrow(x)); });
}

int64_t wrapTo(ElementType type, int64_t x) {
  return withIntegerCodec(type, [x](auto codec) { return codec.widen(codec.narrow(x)); });
}

void decode(ElementType type, const std::byte *source, std::span<double> values) {
  if (isFloat(type))
    withFloatCodec(type, decoder(source, values));
  else
    withIntegerCodec(type, decoder(source, values));
}

void decode(ElementType type, const std::byte *source, std::span<int64_t> values) {
  withIntegerCodec(type, decoder(source, values));
}

void encode(ElementType type, std::span<const double> values, std::byte *destination) {
  if (isFloat(type))
    return withFloatCodec(type, encoder(values, destination));
  for (auto [index, value] : llvm::enumerate(values)) {
    int64_t whole = std::abs(value) < 0x1p63 ? static_cast<int64_t>(value) : 0;
    encode(type, std::span(&whole, 1), destination + index * byteWidth(type));
  }
}

void encode(ElementType type, std::span<const int64_t> values, std::byte *destination) {
  if (isFloat(type))
    withFloatCodec(type, encoder(values, destination));
  else
    withIntegerCodec(type, encoder(values, destination));
}

} // namespace kgen
