// The interpreter's values.
#pragma once

#include "compiler/tensors/Elementwise.h"
#include "compiler/tensors/HostTensor.h"

namespace kgen::interpreter {

using Elements = std::vector<Element>;

/// Immutable elements in row-major order. Those of a large input stay in their stored type, so
/// that interpreting takes little more memory than the inputs do.
class Array {
public:
  Array() = default;
  Array(Elements elements);
  explicit Array(const HostTensor &tensor);
  /// Decodes only what is read, whatever the size.
  static Array packedFrom(const HostTensor &tensor);

  int64_t size() const { return count; }
  /// `length` elements from `offset`. They may be put in `scratch`.
  const Element *read(int64_t offset, int64_t length, Elements &scratch) const;
  std::span<const Element> all(Elements &scratch) const {
    return {read(0, count, scratch), static_cast<size_t>(count)};
  }
  Elements copy() const;
  Array view(llvm::ArrayRef<int64_t> shape, int64_t offset, llvm::ArrayRef<int64_t> strides) const;

private:
  std::shared_ptr<const Elements> decoded;
  std::shared_ptr<const HostTensor> packed; ///< Used if `decoded` is null.
  int64_t start = 0;
  int64_t count = 0;
};

/// Rounds or wraps `elements` into all of `tensor`, which must be of their kind.
void write(std::span<const Element> elements, HostTensor tensor);

} // namespace kgen::interpreter
