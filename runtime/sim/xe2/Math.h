// The `math` instructions, whose exact results Intel does not publish.
#pragma once

#include "runtime/sim/xe2/Instruction.h"

namespace kgen::sim::xe2 {

/// Each but the first errs as far as Intel allows. `Worst` takes the direction from a hash of the
/// operand, so that like the hardware it always gives one operand the same result.
enum class MathError : uint8_t { None, Worst, Low, High };

double mathFunction(Op op, double x, Type type, MathError error);

/// The first step of a correctly rounded division or root: an estimate of the reciprocal for
/// `madm` to refine, or the final result where refining would leave the type's range.
struct Start {
  double value;
  bool isFinal;
};

Start startDivision(double dividend, double divisor, Type type);
Start startRoot(double x, Type type);

} // namespace kgen::sim::xe2
