// A kernel at one value of each parameter: what a call runs, and the interpreter judges.
#pragma once

#include "compiler/frontend/Frontend.h"
#include "compiler/tensors/Safetensors.h"
#include "tools/judge/Inputs.h"

namespace kgen {

/// The value of some ranges, by name.
using RangeValues = std::map<std::string, int64_t>;

class Instance {
public:
  /// `values` has each range of that case, and passes its checks.
  Instance(const Spec &spec, row::KernelOp built, RangeValues values = {});

  KernelInputs generate(int64_t tokens, uint64_t seed, InputStyle style = InputStyle::Random) const;
  KernelInputs bind(const TensorFile &file, const BindOptions &options) const;
  /// A scalar for each parameter that no input shows.
  TensorMap unshownParameters() const;
  /// "H=4096, R=64", or nothing without ranges.
  std::string describeValues() const;

  row::KernelOp built; ///< The case to compile.
  row::KernelOp fixed; ///< The same with no range, for the interpreter.
  RangeValues values;

private:
  std::shared_ptr<Spec> owner;
};

/// The first case of each kernel.
std::vector<row::KernelOp> entryPointsOf(const Spec &spec);

/// The one that a call with the file's tensors takes. Throws an InputError if there is none, or if
/// the file leaves a parameter open.
Instance instanceFor(const Spec &spec, row::KernelOp kernel, const TensorFile &file,
                     bool convertsExactly);

} // namespace kgen
