// The types that a host tensor can hold, and the conversions to and from them.
#pragma once

#include "dialects/row/IR/Row.h"

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

namespace kgen {

/// Rows as in KGEN_ELEMENT_TYPES: each row::Storage, then the types that only files hold. On the
/// host, each value of f4e2m1 has a byte to itself.
#define KGEN_HOST_TYPES(ROW)                                                                       \
  KGEN_ELEMENT_TYPES(ROW)                                                                          \
  ROW(F64, none, floatType("f64", "F64", "double", 8, {52, 1023, 0x7fefffffffffffff}))

#define KGEN_TYPE_NAME(Name, ...) Name,
enum class ElementType : uint8_t { KGEN_HOST_TYPES(KGEN_TYPE_NAME) };
#undef KGEN_TYPE_NAME

const row::TypeFacts &factsOf(ElementType type);

inline ElementType elementTypeOf(row::Storage storage) { return static_cast<ElementType>(storage); }
inline bool isFloat(ElementType type) { return factsOf(type).isFloat; }
inline int64_t byteWidth(ElementType type) { return factsOf(type).bytes; }
inline llvm::StringRef nameOf(ElementType type) { return factsOf(type).name; }
inline llvm::StringRef safetensorsNameOf(ElementType type) { return factsOf(type).safetensorsName; }
std::optional<ElementType> parseSafetensorsType(llvm::StringRef name);

/// The value that `x` has once stored as the float `type`. See row.round.
double roundTo(ElementType type, double x);
/// The value that `x` has once stored as the integer or boolean `type`.
int64_t wrapTo(ElementType type, int64_t x);

/// Packed elements, at any alignment. Only the `double` forms take a float type.
void decode(ElementType type, const std::byte *source, std::span<double> values);
void decode(ElementType type, const std::byte *source, std::span<int64_t> values);
void encode(ElementType type, std::span<const double> values, std::byte *destination);
void encode(ElementType type, std::span<const int64_t> values, std::byte *destination);

} // namespace kgen
