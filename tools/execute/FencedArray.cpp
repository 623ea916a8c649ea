#include "tools/execute/FencedArray.h"

#include "compiler/support/Error.h"

namespace kgen {
namespace {

constexpr std::byte poison{0xff};

/// Holds a few rows, so that a tile which overruns lands in it.
size_t fenceBytes(const ArrayLayout &layout) {
  constexpr size_t least = 4096, most = 1 << 20;
  size_t wanted = std::clamp(2 * (layout.rowBytes + layout.padding), least, most);
  return layout.fenced ? llvm::alignTo(wanted, Platform::memoryAlignment) : 0;
}

} // namespace

FencedArray::FencedArray(Platform &platform, std::string name, const ArrayLayout &layout,
                         const std::byte *contents)
    : platform(&platform), name(std::move(name)), layout(layout),
      start(fenceBytes(layout) + layout.misalignment),
      size((layout.rows == 0 ? start : rowStart(layout.rows) - layout.padding) +
           fenceBytes(layout)),
      memory(platform.allocate(std::max<size_t>(size, 1))) {
  if (size == 0 || (isPlain() && !contents))
    return;
  if (isPlain()) {
    platform.upload(memory.get(), contents, size);
    return;
  }
  std::vector<std::byte> image(size, poison);
  for (size_t row = 0; contents && row < layout.rows; ++row)
    std::copy_n(contents + row * layout.rowBytes, layout.rowBytes, &image[rowStart(row)]);
  platform.upload(memory.get(), image.data(), size);
}

std::vector<std::byte> FencedArray::fetch() const {
  std::vector<std::byte> image(size);
  if (size != 0)
    platform->download(image.data(), memory.get(), size);
  return image;
}

void FencedArray::read(std::byte *contents) const {
  if (layout.rows == 0)
    return;
  if (layout.padding == 0) {
    platform->download(contents, data(), layout.rows * layout.rowBytes);
    return;
  }
  std::vector<std::byte> image = fetch();
  for (size_t row = 0; row < layout.rows; ++row)
    std::copy_n(&image[rowStart(row)], layout.rowBytes, contents + row * layout.rowBytes);
}

void FencedArray::checkUntouched(const std::byte *contents) const {
  std::vector<std::byte> image = fetch();
  for (size_t row = 0; row < layout.rows; ++row) {
    std::byte *first = &image[rowStart(row)];
    if (contents && std::memcmp(first, contents + row * layout.rowBytes, layout.rowBytes) != 0)
      bug(fmt::format("the kernel changed row {} of its input '{}'", row, name));
    std::fill_n(first, layout.rowBytes, poison);
  }
  auto stray = llvm::find_if(image, [](std::byte value) { return value != poison; });
  if (stray != image.end())
    bug(fmt::format(
        "the kernel wrote outside '{}', at byte {}; it has {} rows of {} bytes, {} apart", name,
        stray - image.begin() - static_cast<ptrdiff_t>(start), layout.rows, layout.rowBytes,
        layout.rowBytes + layout.padding));
}

} // namespace kgen
