// A compiled kernel in the runtime's own terms. The generated tables are printed from this, and
// kernels that run inside kgen use it directly.
#pragma once

#include "compiler/Artifact.h"
#include "runtime/include/kgen/kernel.h"

#include "llvm/Support/Allocator.h"

namespace kgen {

kgen_target runtimeTargetOf(Target target);

/// Whether the plan asks more of that tensor than every call gives.
bool needsAlignment(const TensorInfo &tensor, int64_t alignment);

class Descriptor {
public:
  /// Points into `cases`, which must outlive it. Cases, variants and plans keep their order.
  explicit Descriptor(KernelCases cases);
  Descriptor(const Descriptor &) = delete;
  Descriptor &operator=(const Descriptor &) = delete;

  /// What a caller is given. That is the case itself if there is only one.
  const kgen_kernel &kernel() const { return whole().kernel; }
  /// Of a plain kernel, only `kernel` is set.
  const kgen_family &whole() const { return described.back(); }
  const kgen_family &caseAt(size_t number) const { return described[number]; }

  /// Gives the entries of the only case's cpu or ref variant their addresses.
  void link(size_t variant, llvm::function_ref<kgen_host_function(const char *)> find);

private:
  template <class T>
  const T *keep(const std::vector<T> &values);
  kgen_family describe(const CompiledKernel &compiled);
  void describeArguments(const CompiledKernel &compiled, kgen_family &family);
  void describeSizes(const CompiledKernel &compiled, kgen_family &family);
  kgen_variant describe(const CompiledKernel &compiled, const Variant &variant);

  llvm::BumpPtrAllocator arena;
  std::vector<kgen_family> described; ///< The cases, and then their family if they are several.
  uint32_t reported = 0;
};

} // namespace kgen
