// Dense tensors in host memory.
#pragma once

#include "compiler/tensors/ElementType.h"

#include <map>
#include <memory>
#include <string>
#include <vector>

namespace kgen {

/// A row-major array, aligned to its element. Copies share their bytes: see clone().
class HostTensor {
public:
  HostTensor() = default;
  /// Zeroed, and aligned to 64 bytes.
  HostTensor(ElementType type, std::vector<int64_t> shape);
  HostTensor(row::Storage storage, std::vector<int64_t> shape)
      : HostTensor(elementTypeOf(storage), std::move(shape)) {}
  /// Over writable memory that `bytes` keeps alive.
  HostTensor(ElementType type, std::vector<int64_t> shape, std::shared_ptr<std::byte> bytes)
      : elementType(type), dimensions(std::move(shape)), memory(std::move(bytes)) {}

  ElementType type() const { return elementType; }
  const std::vector<int64_t> &shape() const { return dimensions; }
  int64_t size() const; ///< In elements.
  int64_t byteSize() const { return size() * byteWidth(elementType); }
  std::byte *data() { return memory.get(); }
  const std::byte *data() const { return memory.get(); }

  /// One element, by row-major position. getFloat and setFloat take any type; set* round or wrap.
  double getFloat(int64_t index) const;
  int64_t getInteger(int64_t index) const;
  void setFloat(int64_t index, double value);
  void setInteger(int64_t index, int64_t value);

  HostTensor clone() const;
  /// A copy whose elements are rounded or wrapped to `type`.
  HostTensor convertedTo(ElementType type) const;
  /// These share the bytes.
  HostTensor reshaped(std::vector<int64_t> shape) const;
  HostTensor rows(int64_t first, int64_t count) const;

  std::string describe() const; ///< "bf16[8, 256]"

private:
  ElementType elementType = ElementType::F32;
  std::vector<int64_t> dimensions = {0};
  std::shared_ptr<std::byte> memory;
};

/// By name. An `inout` is among both a call's inputs and its outputs.
using TensorMap = std::map<std::string, HostTensor, std::less<>>;

/// As files and kernels hold it: a tensor of f4e2m1 becomes bytes, with half its last axis. Any
/// other stays as it is.
HostTensor packNibbles(const HostTensor &tensor);
/// The reverse, for a tensor that should have that type.
HostTensor unpackNibbles(const HostTensor &tensor, ElementType type);

/// Whether type, shape and bytes are all equal.
bool sameBits(const HostTensor &a, const HostTensor &b);

} // namespace kgen
