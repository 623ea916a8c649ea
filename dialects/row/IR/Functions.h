// What is known of each elementwise function. Functions.def is the table.
#pragma once

#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/OpImplementation.h"

#include "dialects/row/IR/RowEnums.h.inc"

namespace kgen::row {

struct FnFacts {
  size_t arity;
  /// The operands are all of one kind.
  bool takesFloats, takesIntegers, takesBooleans;
  /// If none is set, the result has the operands' kind.
  bool givesFloats, givesIntegers, givesBooleans;
  int64_t cost; ///< Roughly, in instructions.
  double error; ///< The relative error of a good f32 implementation. The table counts in 2^-24.

  bool commutes;
  bool compares;
  bool isApproximated;  ///< No target rounds it correctly.
  bool isDiscontinuous; ///< An error of one bit in an operand can make its result jump.
  bool wantsPositive;   ///< Test inputs that reach it should be positive.
  bool isBuiltin;       ///< A spec calls it on one float, by its name in lower case.
  bool isReserved;      ///< A built-in that no def may replace. A new one would break old specs.
};

const FnFacts &factsOf(Fn fn);

/// The element type that `fn` gives for operands of `kind`, or null if it does not take them.
mlir::Type resultKindOf(Fn fn, mlir::Type kind);

} // namespace kgen::row
