// Conversions between computed values and their stored bits.
#pragma once

#include "dialects/plan/Conversions/PlanToLane/Builder.h"

namespace kgen::lane {

/// The value of the `slot`th element in an i32 word, for a storage of under 32 bits.
Value unpack(Builder &b, row::Storage storage, Value word, int64_t slot);

/// An i32 word that holds `values`, rounded to nearest even, from its low bits up. Bits above the
/// last value are unspecified.
Value pack(Builder &b, row::Storage storage, llvm::ArrayRef<Value> values);

/// Two factors for a matrix unit, as a word of bf16. Subnormals may become zero, as they do there.
Value packFactors(Builder &b, Value low, Value high);

} // namespace kgen::lane
