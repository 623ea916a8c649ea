// Decides whether a target's outputs keep the language's promises.
#pragma once

#include "compiler/tensors/Binding.h"

namespace kgen {

/// The first wrong element of one token's row of one output, or a fault of a whole tensor.
struct Fault {
  std::string tensor;
  int64_t token = -1; ///< -1 if it concerns no one token.
  std::vector<int64_t> element;
  std::string message; ///< Complete: "token 3, weights[2]: got 0.25, want 0.5".
};

struct Verdict {
  static constexpr size_t keptFaults = 20;

  std::vector<Fault> faults; ///< The first `keptFaults`.
  int64_t faultCount = 0;
  /// Tokens that differ from the reference only at a top-k or argmax too close for f32 to call.
  std::vector<int64_t> nearTies;
  /// Tokens outside the accuracy bound by no more than f32 itself must be: an intermediate leaves
  /// its range, or a difference cancels its digits.
  std::vector<int64_t> beyondF32;
  /// Tokens that are not judged, since they read an element of a table that another token writes.
  std::vector<int64_t> racing;

  bool passed() const { return faultCount == 0; }
  /// A line for each kept fault, then "N faults, M near ties". It has no last newline.
  std::string report() const;
};

/// Judges `outputs` against the interpreter, by the accuracy rules of docs/language.md.
/// `inputs` holds each `inout` as it was before the call.
Verdict judge(row::KernelOp kernel, const KernelInputs &inputs, const TensorMap &outputs);

/// Judges `outputs` against stored `expected` ones, by the same rules. Those may be of a wider type
/// than declared, and outputs that they lack are passed over. The interpreter says only where f32
/// cannot decide: a token that picked otherwise at a near tie is counted, and is then judged
/// against the interpreter with its own picks.
Verdict judgeAgainst(row::KernelOp kernel, const KernelInputs &inputs, const TensorMap &outputs,
                     const TensorMap &expected);

/// Compares each tensor of `expected` with that of `outputs`, bit for bit. All NaNs are equal.
Verdict compareBits(const TensorMap &outputs, const TensorMap &expected);

} // namespace kgen
