// The accuracy bound, for one token's row of one output.
#pragma once

#include "tools/judge/Array.h"
#include <cmath>

namespace kgen::interpreter {

/// The bound for the elements of one exact value.
class Bound {
public:
  Bound(row::Storage storage, std::span<const Element> exact);

  /// `spread` is how far perturbed runs were from `want`.
  bool admits(Element got, Element want, double spread = 0) const;
  double distance(Element a, Element b) const { return floats ? std::abs(a.real - b.real) : 0; }

private:
  row::Storage storage;
  bool floats;
  double relative = 0, absolute = 0;
};

/// The first position at which `got` is too far from `want`. `others` are what perturbed runs gave.
/// Their spread widens the bound for floats, and an integer may equal any of them.
std::optional<int64_t> firstMismatch(row::Storage storage, const Array &got, const Array &want,
                                     llvm::ArrayRef<Array> others = {});

/// Whether other picks at a near tie could have turned `want` into `got`: the same floats are
/// finite, and as many integers are distinct.
bool isPlausible(row::Storage storage, const Array &got, const Array &want);

} // namespace kgen::interpreter
