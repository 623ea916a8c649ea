#include "compiler/tensors/ElementType.h"

#include "compiler/support/Error.h"

#include <bit>
#include <cmath>
#include <cstring>

namespace kgen {
namespace {

static_assert(std::endian::native == std::endian::little, "tensor files are little-endian");

#define KGEN_TYPE_FACTS(Name, enumerator, facts) runtime::facts,
constexpr row::TypeFacts hostTypes[] = {KGEN_HOST_TYPES(KGEN_TYPE_FACTS)};
#undef KGEN_TYPE_FACTS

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
/// `Overflow`. Any pattern above `Largest` is a NaN, unless it is `Infinity`.
template <class T, int Mantissa, int Bias, T Largest, T Overflow, T Infinity, T QuietNan>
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
      value = magnitude == Infinity ? INFINITY : NAN;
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

/// Powers of two, with no sign and no zero. As in PyTorch, a tie goes up.
struct ExponentCodec {
  using Bits = uint8_t;
  using Number = double;
  static Number widen(Bits bits) { return bits == 0xff ? NAN : std::ldexp(1.0, bits - 127); }
  static Bits narrow(Number x) {
    if (std::isnan(x) || std::abs(x) <= 0x1p-127)
      return std::isnan(x) ? 0xff : 0;
    double magnitude = std::clamp(std::abs(x), 0x1p-126, 0x1p127);
    int exponent = std::ilogb(magnitude);
    return exponent + 127 + (magnitude >= std::ldexp(1.5, exponent));
  }
};

/// Four bits, with no infinity and no NaN.
struct NibbleCodec {
  using Bits = uint8_t;
  using Number = double;
  using Magnitude = SmallFloatCodec<Bits, 1, 1, 7, 7, 0, 7>;
  static Number widen(Bits bits) { return (bits & 8 ? -1 : 1) * Magnitude::widen(bits & 7); }
  static Bits narrow(Number x) {
    return Magnitude::narrow(std::abs(x)) | (std::signbit(x) && !std::isnan(x) ? 8 : 0);
  }
};

template <ElementType Type>
auto codecOf() {
  constexpr row::TypeFacts facts = hostTypes[static_cast<size_t>(Type)];
  using Bits = std::tuple_element_t<std::countr_zero(unsigned{facts.bytes}),
                                    std::tuple<uint8_t, uint16_t, uint32_t, uint64_t>>;
  if constexpr (facts.isBool) {
    return BoolCodec();
  } else if constexpr (!facts.isFloat) {
    return NativeCodec<std::conditional_t<facts.isSigned, std::make_signed_t<Bits>, Bits>>();
  } else if constexpr (facts.bytes >= 4) {
    return NativeCodec<std::conditional_t<facts.bytes == 4, float, double>>();
  } else if constexpr (Type == ElementType::BF16) {
    return BFloatCodec();
  } else if constexpr (Type == ElementType::F8E8M0) {
    return ExponentCodec();
  } else if constexpr (Type == ElementType::F4E2M1) {
    return NibbleCodec();
  } else {
    constexpr Bits largest = facts.largestBits, next = largest + 1;
    return SmallFloatCodec<Bits, facts.mantissaBits, facts.exponentBias, largest,
                           facts.saturates ? largest : next, Type == ElementType::F8E4M3 ? 0 : next,
                           sizeof(Bits) == 1 ? 0x7f : next | 1 << (facts.mantissaBits - 1)>();
  }
}

template <class Visitor>
auto withCodec(ElementType type, Visitor visit) {
  switch (type) {
#define KGEN_VISIT_CODEC(Name, ...)                                                                \
  case ElementType::Name:                                                                          \
    return visit(codecOf<ElementType::Name>());
    KGEN_HOST_TYPES(KGEN_VISIT_CODEC)
#undef KGEN_VISIT_CODEC
  }
  bug("an element type is out of range");
}

template <class Number>
Number throughCodec(ElementType type, Number x) {
  return withCodec(type, [x]<class Codec>(Codec) -> Number {
    if constexpr (std::is_same_v<typename Codec::Number, Number>)
      return Codec::widen(Codec::narrow(x));
    else
      bug("a float type and an integer type were confused");
  });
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

const row::TypeFacts &factsOf(ElementType type) { return hostTypes[static_cast<size_t>(type)]; }

std::optional<ElementType> parseSafetensorsType(llvm::StringRef name) {
  for (auto [index, facts] : llvm::enumerate(hostTypes))
    if (facts.safetensorsName == name)
      return static_cast<ElementType>(index);
  return std::nullopt;
}

double roundTo(ElementType type, double x) { return throughCodec(type, x); }

int64_t wrapTo(ElementType type, int64_t x) { return throughCodec(type, x); }

void decode(ElementType type, const std::byte *source, std::span<double> values) {
  withCodec(type, decoder(source, values));
}

void decode(ElementType type, const std::byte *source, std::span<int64_t> values) {
  if (isFloat(type))
    bug("a float type was used as an integer type");
  withCodec(type, decoder(source, values));
}

void encode(ElementType type, std::span<const double> values, std::byte *destination) {
  if (isFloat(type))
    return withCodec(type, encoder(values, destination));
  for (auto [index, value] : llvm::enumerate(values)) {
    int64_t whole = std::abs(value) < 0x1p63 ? static_cast<int64_t>(value) : 0;
    encode(type, std::span(&whole, 1), destination + index * byteWidth(type));
  }
}

void encode(ElementType type, std::span<const int64_t> values, std::byte *destination) {
  withCodec(type, encoder(values, destination));
}

} // namespace kgen
