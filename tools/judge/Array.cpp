#include "tools/judge/Array.h"

#include <cstring>

namespace kgen::interpreter {
namespace {

constexpr int64_t mostDecoded = int64_t{1} << 20;
constexpr size_t chunkLength = 512;

template <class Number>
void decodeElements(ElementType type, const std::byte *source, std::span<Element> elements) {
  std::array<Number, chunkLength> chunk;
  for (size_t done = 0; done < elements.size(); done += chunkLength) {
    size_t length = std::min(chunkLength, elements.size() - done);
    decode(type, source + done * byteWidth(type), std::span(chunk.data(), length));
    std::memcpy(&elements[done], chunk.data(), length * sizeof(Element));
  }
}

template <class Number>
void encodeElements(ElementType type, std::span<const Element> elements, std::byte *destination) {
  std::array<Number, chunkLength> chunk;
  for (size_t done = 0; done < elements.size(); done += chunkLength) {
    size_t length = std::min(chunkLength, elements.size() - done);
    std::memcpy(chunk.data(), &elements[done], length * sizeof(Element));
    encode(type, std::span(chunk.data(), length), destination + done * byteWidth(type));
  }
}

/// Calls `visit` with each position that a view reads, in order.
template <class Visitor>
void forEachPosition(llvm::ArrayRef<int64_t> shape, int64_t offset, llvm::ArrayRef<int64_t> strides,
                     Visitor &&visit) {
  for (int64_t i = 0; i < shape.front(); ++i, offset += strides.front()) {
    if (shape.size() == 1)
      visit(offset);
    else
      forEachPosition(shape.drop_front(), offset, strides.drop_front(), visit);
  }
}

} // namespace

Array::Array(Elements elements)
    : decoded(std::make_shared<const Elements>(std::move(elements))), count(std::ssize(*decoded)) {}

Array Array::packedFrom(const HostTensor &tensor) {
  Array result;
  result.packed = std::make_shared<const HostTensor>(tensor);
  result.count = tensor.size();
  return result;
}

Array::Array(const HostTensor &tensor) : Array(packedFrom(tensor)) {
  if (count > mostDecoded)
    return;
  Elements elements;
  all(elements);
  *this = Array(std::move(elements));
}

const Element *Array::read(int64_t offset, int64_t length, Elements &scratch) const {
  if (decoded)
    return decoded->data() + start + offset;
  scratch.resize(length);
  const std::byte *source = packed->data() + (start + offset) * byteWidth(packed->type());
  if (isFloat(packed->type()))
    decodeElements<double>(packed->type(), source, scratch);
  else
    decodeElements<int64_t>(packed->type(), source, scratch);
  return scratch.data();
}

Elements Array::copy() const {
  if (count == 0)
    return {};
  Elements scratch;
  std::span<const Element> elements = all(scratch);
  return {elements.begin(), elements.end()};
}

Array Array::view(llvm::ArrayRef<int64_t> shape, int64_t offset,
                  llvm::ArrayRef<int64_t> strides) const {
  int64_t size = 1;
  bool isRun = true;
  for (auto [length, stride] : llvm::reverse(llvm::zip(shape, strides))) {
    isRun &= length == 1 || stride == size;
    size *= length;
  }
  if (isRun) {
    Array run = *this;
    run.start += offset;
    run.count = size;
    return run;
  }
  if (decoded) {
    Elements result(size);
    forEachPosition(shape, start + offset, strides,
                    [source = decoded->data(), next = result.data()](int64_t at) mutable {
                      *next++ = source[at];
                    });
    return result;
  }
  HostTensor result(packed->type(), {size});
  int64_t width = byteWidth(packed->type());
  forEachPosition(shape, start + offset, strides, [&, next = result.data()](int64_t at) mutable {
    next = std::copy_n(packed->data() + at * width, width, next);
  });
  return Array(result);
}

void write(std::span<const Element> elements, HostTensor tensor) {
  if (isFloat(tensor.type()))
    encodeElements<double>(tensor.type(), elements, tensor.data());
  else
    encodeElements<int64_t>(tensor.type(), elements, tensor.data());
}

} // namespace kgen::interpreter
