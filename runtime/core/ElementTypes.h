// The types that a tensor's elements can have, for the runtime and the compiler alike.
#pragma once

#include "runtime/include/kgen/family.h"

// ROW(its name in C++, its kgen_type, its TypeFacts). Add rows at the end: a row's position is its
// value in kgen_type and in row::Storage, which the ABI and stored tuning files depend on.
#define KGEN_ELEMENT_TYPES(ROW)                                                                    \
  ROW(F32, KGEN_F32, floatType("f32", "F32", "float", 4, {23, 127, 0x7f7fffff}))                   \
  ROW(F16, KGEN_F16, floatType("f16", "F16", "void", 2, {10, 15, 0x7bff}))                         \
  ROW(BF16, KGEN_BF16, floatType("bf16", "BF16", "void", 2, {7, 127, 0x7f7f}))                     \
  ROW(F8E4M3, KGEN_F8E4M3, floatType("f8e4m3", "F8_E4M3", "void", 1, {3, 7, 0x7e, true}))          \
  ROW(I64, KGEN_I64, signedType("i64", "I64", "int64_t", 8))                                       \
  ROW(I32, KGEN_I32, signedType("i32", "I32", "int32_t", 4))                                       \
  ROW(I8, KGEN_I8, signedType("i8", "I8", "int8_t", 1))                                            \
  ROW(U8, KGEN_U8, unsignedType("u8", "U8", "uint8_t", 1))                                         \
  ROW(Bool, KGEN_BOOL, booleanType("bool", "BOOL", "uint8_t", 1))                                  \
  ROW(F8E5M2, KGEN_F8E5M2, floatType("f8e5m2", "F8_E5M2", "void", 1, {2, 15, 0x7b, true}))         \
  ROW(F8E8M0, KGEN_F8E8M0, floatType("f8e8m0", "F8_E8M0", "void", 1, {0, 127, 0xfe, true}))        \
  ROW(F4E2M1, KGEN_F4E2M1, floatType("f4e2m1", "F4", "void", 1, {1, 1, 0x7, true}))                \
  ROW(I16, KGEN_I16, signedType("i16", "I16", "int16_t", 2))                                       \
  ROW(U16, KGEN_U16, unsignedType("u16", "U16", "uint16_t", 2))                                    \
  ROW(U32, KGEN_U32, unsignedType("u32", "U32", "uint32_t", 4))

namespace kgen::runtime {
inline namespace KGEN_ABI_NAMESPACE {
// What differs from the first runtime of this ABI must not share its names: see family.h.
inline namespace v2 {

/// A sign, an exponent and a mantissa, as in IEEE 754. All zero for a type that is not a float.
struct FloatFormat {
  int mantissaBits = 0; ///< Without the implied one.
  int exponentBias = 0;
  uint64_t largestBits = 0; ///< The pattern of the largest finite value.
  bool saturates = false;   ///< What overflows becomes the largest value.
};

struct TypeFacts : FloatFormat {
  const char *name; ///< As a spec spells it.
  const char *safetensorsName;
  const char *cType; ///< "void" where C has none, and each engine has its own.
  int bytes;
  bool isFloat;
  bool isSigned;
  bool isBool;
};

constexpr TypeFacts floatType(const char *name, const char *safetensorsName, const char *cType,
                              int bytes, FloatFormat format) {
  return {format, name, safetensorsName, cType, bytes, true, true, false};
}
constexpr TypeFacts signedType(const char *name, const char *safetensorsName, const char *cType,
                               int bytes) {
  return {{}, name, safetensorsName, cType, bytes, false, true, false};
}
constexpr TypeFacts unsignedType(const char *name, const char *safetensorsName, const char *cType,
                                 int bytes) {
  return {{}, name, safetensorsName, cType, bytes, false, false, false};
}
constexpr TypeFacts booleanType(const char *name, const char *safetensorsName, const char *cType,
                                int bytes) {
  return {{}, name, safetensorsName, cType, bytes, false, false, true};
}

#define KGEN_TYPE_FACTS(Name, enumerator, facts) facts,
constexpr TypeFacts typeFacts[] = {KGEN_ELEMENT_TYPES(KGEN_TYPE_FACTS)};
#undef KGEN_TYPE_FACTS

constexpr bool isKnown(kgen_type type) {
  return static_cast<size_t>(type) < sizeof typeFacts / sizeof *typeFacts;
}
constexpr const TypeFacts &factsOf(kgen_type type) { return typeFacts[type]; }
constexpr bool isFloat(kgen_type type) { return factsOf(type).isFloat; }
constexpr size_t sizeOf(kgen_type type) { return factsOf(type).bytes; }

} // namespace v2
} // namespace KGEN_ABI_NAMESPACE
} // namespace kgen::runtime
