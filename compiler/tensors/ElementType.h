// The types that a host tensor can hold, and the conversions to and from them.
#pragma once

#include "dialects/row/IR/Row.h"

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

namespace kgen {

/// Each row::Storage, in its order, then types that only files hold.
enum class ElementType : uint8_t {
  F32,
  F16,
  BF16,
  F8E4M3,
  I64,
  I32,
  I8,
  U8,
  Bool,
  F64,
  I16,
  U16,
  U32
};

inline ElementType elementTypeOf(row::Storage storage) { return static_cast<ElementType>(storage); }
inline bool isFloat(ElementType type) {
  return type <= ElementType::F8E4M3 || type == ElementType::F64;
}
int64_t byteWidth(ElementType type);
llvm::StringRef nameOf(ElementType type);            ///< As a spec spells it: "bf16".
llvm::StringRef safetensorsNameOf(ElementType type); ///< "BF16".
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
