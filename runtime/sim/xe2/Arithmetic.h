// The instructions that compute on registers.
#pragma once

#include "runtime/sim/xe2/Math.h"
#include "runtime/sim/xe2/Registers.h"

namespace kgen::sim::xe2 {

/// `enabled` is the instruction's lanes that control flow has left on, before its predicate.
void compute(const Instruction &instruction, Mask enabled, MathError mathError,
             Registers &registers);

/// `dpas`, which adds the product of two matrices to a third.
void multiplyMatrices(const Instruction &instruction, Mask enabled, Registers &registers);

} // namespace kgen::sim::xe2
