// A compiled kernel in the runtime's own terms. The generated tables are printed from this, and
// kernels that run inside kgen use it directly.
#pragma once

#include "compiler/Artifact.h"
#include "runtime/include/kgen/kernel.h"

#include "llvm/Support/Allocator.h"

namespace kgen {

kgen_target runtimeTargetOf(Target target);

class Descriptor {
public:
  /// Points into `compiled`, which must outlive it. Variants and plans keep their order.
  explicit Descriptor(const CompiledKernel &compiled);
  Descriptor(const Descriptor &) = delete;
  Descriptor &operator=(const Descriptor &) = delete;

  const kgen_kernel &kernel() const { return described; }

  /// Gives a cpu or ref variant's entries their addresses.
  void link(size_t variant, llvm::function_ref<kgen_host_function(const char *)> find);

private:
  template <class T>
  const T *keep(const std::vector<T> &values);
  void describeTensors(const CompiledKernel &compiled);
  kgen_variant describe(const CompiledKernel &compiled, const Variant &variant);

  llvm::BumpPtrAllocator arena;
  kgen_kernel described = {};
  uint32_t reported = 0;
};

} // namespace kgen
