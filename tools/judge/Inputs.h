// Seeded inputs for any kernel. One seed gives the same values on every machine.
#pragma once

#include "compiler/tensors/Binding.h"

namespace kgen {

enum class InputStyle : uint8_t {
  /// Normal values with a different magnitude for each token, weights near N(0, 1/K), and indices
  /// in range. Fit for benchmarks.
  Random,
  /// The same, but most tokens are edge cases: ties, constant and zero rows, values an ulp apart,
  /// one dominating value, very negative rows, NaN, and indices out of range.
  Edge,
};

KernelInputs generateInputs(row::KernelOp kernel, int64_t tokens, uint64_t seed,
                            InputStyle style = InputStyle::Random);

} // namespace kgen
