#include "tools/kgen/Tokens.h"

#include <cstring>

namespace kgen {
namespace {

HostTensor cycleRows(const HostTensor &tensor, int64_t first, int64_t count) {
  std::vector<int64_t> shape = tensor.shape();
  int64_t height = std::exchange(shape.front(), count);
  if (first + count <= height)
    return tensor.rows(first, count);
  HostTensor result(tensor.type(), shape);
  int64_t rowBytes = tensor.byteSize() / height;
  for (int64_t row = 0; row < count; ++row)
    std::memcpy(result.data() + row * rowBytes, tensor.data() + (first + row) % height * rowBytes,
                rowBytes);
  return result;
}

} // namespace

TensorMap cycleTokens(row::KernelOp kernel, const TensorMap &tensors, int64_t first,
                      int64_t count) {
  TensorMap result = tensors;
  for (row::TensorAttr declared : kernel.getDeclarations()) {
    auto found = result.find(std::string_view(declared.getName().getValue()));
    if (found != result.end() && declared.getExtent() == row::Extent::PerToken)
      found->second = cycleRows(found->second, first, count);
  }
  return result;
}

} // namespace kgen
