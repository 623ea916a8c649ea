// Integers that a call computes from its parameters before it launches anything.
#pragma once

#include "runtime/include/kgen/family.h"

#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace kgen::frontend {

/// A polynomial in parameters, quotients, remainders and comparisons. It has one form, so sizes
/// that are spelt differently mostly compare equal. A boolean is 0 or 1.
class Size {
public:
  struct Factor;
  struct Term {
    int64_t coefficient;
    std::vector<std::shared_ptr<const Factor>> factors; ///< Sorted by their text.
  };
  using Terms = std::map<std::string, Term>;

  Size(int64_t constant = 0) : constant(constant), lowest(constant), highest(constant) {}
  /// One from `least` to `most` that `multiple` divides. There must be such a number.
  static Size parameter(int64_t index, const std::string &name, int64_t least, int64_t most,
                        int64_t multiple = 1);

  friend Size operator+(const Size &a, const Size &b);
  friend Size operator*(const Size &a, const Size &b);
  friend Size operator-(const Size &a, const Size &b) { return a + b * -1; }
  /// As the language's `//` and `%`.
  friend Size quotient(const Size &a, const Size &b);
  friend Size remainder(const Size &a, const Size &b);
  friend Size atLeast(const Size &a, const Size &b);
  friend Size equals(const Size &a, const Size &b) { return atLeast(a, b) * atLeast(b, a); }
  friend Size either(const Size &a, const Size &b) { return a + b - a * b; }
  /// Whether the two are sure to be equal.
  friend bool operator==(const Size &a, const Size &b);

  bool isConstant() const { return !terms; }
  /// Bounds that need not be reached.
  int64_t least() const { return lowest; }
  int64_t most() const { return highest; }
  /// The length that an axis of this size has in the IR.
  int64_t capacity() const { return std::max<int64_t>(highest, 1); }
  /// The greatest number that is sure to divide it, or 0 for 0.
  int64_t divisor() const;
  /// Whether sums and products of two such sizes stay short, and within 64 bits.
  bool isModest() const;
  std::string text() const;

  int64_t constantPart() const { return constant; }
  const Terms &variablePart() const;
  /// The indices of those that it depends on, each once.
  std::vector<int64_t> parameters() const;
  int64_t evaluate(std::span<const int64_t> parameters) const;

private:
  Size(int64_t constant, Terms all);
  static Size of(Factor factor);
  /// As `whole * divisor + rest`, where every term that the divisor divides is in `whole`.
  std::pair<Size, Size> splitBy(const Size &divisor) const;

  int64_t constant, lowest, highest;
  std::shared_ptr<const Terms> terms;
};

struct Size::Factor {
  kgen_operation operation; ///< A parameter, a quotient, a remainder or a comparison.
  Size first, second;       ///< For a parameter, its index.
  int64_t least, most;
  std::string text;
};

} // namespace kgen::frontend
