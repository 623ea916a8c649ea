// One way to err as a target may. The spread of several shows how far a result can rightly be off.
#pragma once

#include "tools/judge/Array.h"

namespace kgen::interpreter {

struct Perturbation {
  /// 0 moves nothing. 1 and -1 move every value one way, and others seed a direction for each.
  /// Equal values of one op move together, so ties stay ties.
  int64_t direction = 0;
  /// Also rounds each result to f32, with its range, after an error of a few ulps.
  bool inF32 = false;
  /// Parts the results that f64 cannot tell apart, such as exp(1e-30) and exp(2e-30).
  bool partsTies = false;

  bool isExact() const { return direction == 0 && !inF32 && !partsTies; }

  /// `site` tells the ops apart in what follows.
  /// Moves each value that f32 does not hold exactly by a share of itself.
  Elements blur(Elements values, double share, uint64_t site) const;
  /// Moves each sum by a share of the root of its squared terms. Those of equal keys move together.
  void shake(Elements &sums, const Elements &squares, const Elements &keys, uint64_t site) const;
  /// Moves each share below 1, in place of the sums of weights that are compared with it.
  Elements moveShares(Elements shares, uint64_t site) const;
  /// Makes NaN of each contraction that an infinity entered, or leaves them all.
  void poison(Elements &sums, const Elements &squares) const;
  /// Moves each result of an approximated function by far less than f32 shows, by its operand.
  void part(Elements &results, const Array &operands, row::Fn fn) const;
  /// For each computed float. `fn` is what computed it.
  void settle(Elements &values, row::Fn fn, uint64_t site) const;
};

} // namespace kgen::interpreter
