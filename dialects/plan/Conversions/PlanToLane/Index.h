// Positions as linear forms with known bounds. Most divisions by a constant then vanish at compile
// time, equal positions are recognised, and consecutive ones can share a load.
#pragma once

#include "mlir/IR/Value.h"

#include <compare>

namespace kgen::lane {

/// A number from 0 to `most`: a run-time value, or one bit of the thread's number.
struct Atom {
  unsigned id = 0; ///< A thread's bits have consecutive ones.
  mlir::Value value;
  int64_t most = 1;
  size_t depth = 0;            ///< Of the scope that defines it.
  std::optional<unsigned> bit; ///< Of `value`, if that is the thread's number.
};

/// A constant plus atoms with positive coefficients.
class Index {
public:
  struct Term {
    const Atom *atom;
    int64_t coefficient;
    bool operator==(const Term &) const = default;
  };

  Index(int64_t constant = 0) : constant(constant) {}
  explicit Index(const Atom *atom) : terms{{atom, 1}} {}

  Index operator+(const Index &other) const;
  Index operator*(int64_t factor) const;
  bool operator==(const Index &) const = default;

  bool isConstant() const { return terms.empty(); }
  int64_t least() const { return constant; }
  int64_t most() const;
  size_t depth() const;
  llvm::ArrayRef<Term> getTerms() const { return terms; }
  Index variablePart() const { return *this + -constant; }

  /// The largest power of two, up to `limit`, that divides every coefficient.
  int64_t alignment(int64_t limit) const;

  /// The index as `quotient * unit + remainder`, with the remainder always below the unit.
  struct Split;
  /// The split by the largest divisor of `number` that needs no run-time work. 1 always does.
  Split splitByDivisorOf(int64_t number) const;

  llvm::hash_code hash() const;

private:
  int64_t constant = 0;
  llvm::SmallVector<Term, 6> terms; ///< By rising id.
};

struct Index::Split {
  int64_t unit;
  Index quotient;
  Index remainder;
};

} // namespace kgen::lane
