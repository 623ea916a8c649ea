// A kernel's argument struct.
#pragma once

#include "python/native/Torch.h"

#include <cstring>

namespace kgen::ops {

inline std::span<const kgen_tensor> tensorsOf(const kgen_kernel &kernel) {
  return {kernel.tensors, static_cast<size_t>(kernel.tensor_count)};
}
std::span<const kgen_parameter> parametersOf(const kgen_kernel &kernel);
kgen_layout layoutOf(const kgen_kernel &kernel, size_t tensor);

class Arguments {
public:
  explicit Arguments(const kgen_kernel &kernel);
  const void *data() const { return words.data(); }

  template <class Value>
  void set(size_t offset, Value value) {
    std::memcpy(reinterpret_cast<char *>(words.data()) + offset, &value, sizeof value);
  }
  /// A type is one of PyTorch's numbers.
  void setParameter(const kgen_parameter &parameter, Slot value);
  void setScalar(const kgen_kernel &chosen, size_t tensor, Slot value);
  /// Sets the other parameters from the tensors, and gives the case that serves them.
  const kgen_kernel &chooseCase(std::span<const kgen_tensor_query> tensors);
  /// A tensor's type and shape in this call, without T or a table's height.
  kgen_tensor_query describe(const kgen_kernel &chosen, size_t tensor) const;

private:
  const kgen_kernel &kernel;
  llvm::SmallVector<int64_t, 64> words;
};

} // namespace kgen::ops
