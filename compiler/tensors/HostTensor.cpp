#include "compiler/tensors/HostTensor.h"

#include "compiler/support/Error.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cstring>

namespace kgen {
namespace {

template <class Number>
void convert(const HostTensor &source, HostTensor &destination) {
  std::array<Number, 1024> buffer;
  for (int64_t done = 0, size = source.size(); done < size; done += buffer.size()) {
    std::span<Number> chunk(buffer.data(), std::min<int64_t>(buffer.size(), size - done));
    decode(source.type(), source.data() + done * byteWidth(source.type()), chunk);
    encode(destination.type(), chunk, destination.data() + done * byteWidth(destination.type()));
  }
}

} // namespace

HostTensor::HostTensor(ElementType type, std::vector<int64_t> shape)
    : elementType(type), dimensions(std::move(shape)) {
  constexpr llvm::Align alignment = llvm::Align::Constant<64>();
  uint64_t bytes = byteWidth(type);
  for (int64_t size : dimensions)
    bytes = llvm::SaturatingMultiply<uint64_t>(bytes, size);
  // calloc leaves fresh pages untouched, so a large output costs nothing until it is written.
  void *block = bytes < uint64_t{1} << 48 ? std::calloc(bytes + alignment.value(), 1) : nullptr;
  if (!block)
    throw InputError(fmt::format("there is not enough memory for a tensor of {}", describe()));
  auto *start = static_cast<std::byte *>(block) + llvm::offsetToAlignedAddr(block, alignment);
  memory = {std::shared_ptr<void>(block, std::free), start};
}

int64_t HostTensor::size() const {
  uint64_t count = 1;
  for (int64_t size : dimensions)
    count *= size;
  return static_cast<int64_t>(count);
}

double HostTensor::getFloat(int64_t index) const {
  double value = 0;
  decode(elementType, data() + index * byteWidth(elementType), std::span(&value, 1));
  return value;
}

int64_t HostTensor::getInteger(int64_t index) const {
  int64_t value = 0;
  decode(elementType, data() + index * byteWidth(elementType), std::span(&value, 1));
  return value;
}

void HostTensor::setFloat(int64_t index, double value) {
  encode(elementType, std::span(&value, 1), data() + index * byteWidth(elementType));
}

void HostTensor::setInteger(int64_t index, int64_t value) {
  encode(elementType, std::span(&value, 1), data() + index * byteWidth(elementType));
}

HostTensor HostTensor::clone() const {
  HostTensor copy(elementType, dimensions);
  std::copy_n(data(), byteSize(), copy.data());
  return copy;
}

HostTensor HostTensor::convertedTo(ElementType type) const {
  HostTensor result(type, dimensions);
  if (isFloat(elementType))
    convert<double>(*this, result);
  else
    convert<int64_t>(*this, result);
  return result;
}

HostTensor HostTensor::reshaped(std::vector<int64_t> shape) const {
  HostTensor result(elementType, std::move(shape), memory);
  expect(result.size() == size(), "a reshape changes a host tensor's size");
  return result;
}

HostTensor HostTensor::rows(int64_t first, int64_t count) const {
  expect(!dimensions.empty() && first >= 0 && count >= 0 && first + count <= dimensions.front(),
         "rows lie outside a host tensor");
  int64_t offset = first == 0 ? 0 : byteSize() / dimensions.front() * first;
  HostTensor result(elementType, dimensions, {memory, memory.get() + offset});
  result.dimensions.front() = count;
  return result;
}

std::string HostTensor::describe() const {
  return fmt::format("{}[{}]", nameOf(elementType).str(), fmt::join(dimensions, ", "));
}

HostTensor packNibbles(const HostTensor &tensor) {
  if (tensor.type() != ElementType::F4E2M1)
    return tensor;
  std::vector<int64_t> shape = tensor.shape();
  expect(!shape.empty() && shape.back() % 2 == 0, "a row of f4e2m1 ends within a byte");
  shape.back() /= 2;
  HostTensor bytes(ElementType::U8, shape);
  for (int64_t i = 0, size = bytes.size(); i < size; ++i)
    bytes.data()[i] = tensor.data()[2 * i] | tensor.data()[2 * i + 1] << 4;
  return bytes;
}

HostTensor unpackNibbles(const HostTensor &tensor, ElementType type) {
  if (type != ElementType::F4E2M1)
    return tensor;
  std::vector<int64_t> shape = tensor.shape();
  shape.back() *= 2;
  HostTensor values(type, shape);
  for (int64_t i = 0, size = values.size(); i < size; ++i)
    values.data()[i] = tensor.data()[i / 2] >> 4 * (i % 2) & std::byte{15};
  return values;
}

bool sameBits(const HostTensor &a, const HostTensor &b) {
  return a.type() == b.type() && a.shape() == b.shape() &&
         (a.size() == 0 || std::memcmp(a.data(), b.data(), a.byteSize()) == 0);
}

} // namespace kgen
