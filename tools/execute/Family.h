// A kernel's cases before they are compiled, and the sizes at which to try them.
#pragma once

#include "compiler/emit/Descriptor.h"
#include "tools/execute/Instance.h"

namespace kgen {

/// Enough of a descriptor for the runtime to choose a case.
class Family {
public:
  /// `kernel` is any of the cases.
  Family(const Spec &spec, row::KernelOp kernel);

  const kgen_kernel &kernel() const { return descriptor.kernel(); }
  const kgen_family &caseAt(size_t number) const { return descriptor.caseAt(number); }
  llvm::ArrayRef<kgen_parameter> parameters() const {
    return {caseAt(0).parameters, size_t(caseAt(0).parameter_count)};
  }
  /// A struct with no parameter set.
  std::vector<std::byte> newArguments() const;

  const std::vector<row::KernelOp> cases;

private:
  std::vector<CompiledKernel> described;
  Descriptor descriptor;
};

/// The case at sizes such as models have, for which a call takes it. Nothing if there are none with
/// the `given` values. A value for a parameter that the kernel lacks is passed over.
std::optional<Instance> usualInstance(const Spec &spec, row::KernelOp built,
                                      const RangeValues &given = {});

/// Up to `count` of the case, at the ends of its ranges and around the widths of vectors and
/// groups. Their rows stay within `mostElements` where they can.
std::vector<Instance> edgeInstances(const Spec &spec, row::KernelOp built, size_t count,
                                    uint64_t seed, int64_t mostElements,
                                    const RangeValues &given = {});

} // namespace kgen
