// The f64 interpreter of the row dialect: what every target is measured against.
#pragma once

#include "compiler/tensors/Binding.h"

namespace kgen {

enum class OutputPrecision : uint8_t {
  Declared,  ///< Rounded once, to each output's own type.
  Unrounded, ///< Float outputs are f64. Later statements still read them as stored.
};

/// Each `out` and `inout`. Leaves `inputs` as they are. Where tokens write one element of a table,
/// the last one wins.
TensorMap interpret(row::KernelOp kernel, const KernelInputs &inputs,
                    OutputPrecision precision = OutputPrecision::Declared);

/// The values that LoadOptions::marksValues has kept. One that differs between tokens has T first.
TensorMap interpretMarked(row::KernelOp kernel, const KernelInputs &inputs);

} // namespace kgen
