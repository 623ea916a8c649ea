// The row dialect's elementwise functions on host values. Constant folding and the interpreter
// share them, so the two cannot disagree.
#pragma once

#include "dialects/row/IR/Row.h"

#include <span>

namespace kgen {

/// A float, an integer, or a boolean as the integer 0 or 1. Its user knows which.
union Element {
  double real;
  int64_t integer;

  static Element of(double value) { return {.real = value}; }
  static Element of(int64_t value) { return {.integer = value}; }
  static Element of(bool value) { return {.integer = value}; }
};

/// Ordered so that two kinds meet in the greater.
enum class Kind : uint8_t { Boolean, Integer, Float };

inline Kind kindOfType(mlir::Type type) {
  if (type.isF32())
    return Kind::Float;
  return type.isInteger(1) ? Kind::Boolean : Kind::Integer;
}

/// `kind` is that of the last operand. Each operand has as many elements as `result`.
void applyElementwise(row::Fn fn, Kind kind, llvm::ArrayRef<const Element *> operands,
                      std::span<Element> result);

/// What `value` is once stored as `storage`.
Element stored(row::Storage storage, Element value);

} // namespace kgen
