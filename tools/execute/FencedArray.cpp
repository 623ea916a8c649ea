#include "tools/execute/FencedArray.h"

#include "compiler/support/Error.h"

namespace kgen {
namespace {

constexpr std::byte poison{0xff};

size_t runsOf(const ArrayLayout &layout) {
  size_t runs = 1;
  for (ArrayLayout::Axis axis : layout.axes)
    runs *= axis.length;
  return runs;
}

size_t reachOf(const ArrayLayout &layout) {
  size_t reach = layout.runBytes;
  for (ArrayLayout::Axis axis : layout.axes)
    reach += (axis.length - 1) * axis.stride;
  return runsOf(layout) == 0 ? 0 : reach;
}

/// Holds a few rows, so that a tile which overruns lands in it.
size_t fenceBytes(const ArrayLayout &layout) {
  constexpr size_t least = 4096, most = 1 << 20;
  size_t wanted = std::clamp(
      2 * (layout.axes.empty() ? layout.runBytes : layout.axes.front().stride), least, most);
  return layout.fenced ? llvm::alignTo(wanted, Platform::memoryAlignment) : 0;
}

} // namespace

FencedArray::FencedArray(Platform &platform, std::string name, const ArrayLayout &layout,
                         const std::byte *contents)
    : platform(&platform), name(std::move(name)), layout(layout), runs(runsOf(layout)),
      reach(reachOf(layout)), start(fenceBytes(layout) + layout.misalignment),
      size(start + reach + fenceBytes(layout)),
      memory(platform.allocate(std::max<size_t>(size, 1))) {
  if (size == 0 || (isPlain() && !contents))
    return;
  if (isPlain()) {
    platform.upload(memory.get(), contents, size);
    return;
  }
  std::vector<std::byte> image(size, poison);
  for (size_t run = 0; contents && run < runs; ++run)
    std::copy_n(contents + run * layout.runBytes, layout.runBytes, &image[runStart(run)]);
  platform.upload(memory.get(), image.data(), size);
}

size_t FencedArray::runStart(size_t run) const {
  size_t offset = start;
  for (ArrayLayout::Axis axis : llvm::reverse(layout.axes)) {
    offset += run % axis.length * axis.stride;
    run /= axis.length;
  }
  return offset;
}

std::vector<std::byte> FencedArray::fetch() const {
  std::vector<std::byte> image(size);
  if (size != 0)
    platform->download(image.data(), memory.get(), size);
  return image;
}

void FencedArray::read(std::byte *contents) const {
  if (runs == 0)
    return;
  if (isDense()) {
    platform->download(contents, data(), runs * layout.runBytes);
    return;
  }
  std::vector<std::byte> image = fetch();
  for (size_t run = 0; run < runs; ++run)
    std::copy_n(&image[runStart(run)], layout.runBytes, contents + run * layout.runBytes);
}

void FencedArray::checkUntouched(const std::byte *contents) const {
  std::vector<std::byte> image = fetch();
  for (size_t run = 0; run < runs; ++run) {
    std::byte *first = &image[runStart(run)];
    if (contents && std::memcmp(first, contents + run * layout.runBytes, layout.runBytes) != 0)
      bug(fmt::format("the kernel changed its input '{}', near byte {}", name,
                      runStart(run) - start));
    std::fill_n(first, layout.runBytes, poison);
  }
  auto stray = llvm::find_if(image, [](std::byte value) { return value != poison; });
  if (stray != image.end())
    bug(fmt::format(
        "the kernel wrote outside '{}', at byte {}; it has {} runs of {} bytes within {}", name,
        stray - image.begin() - static_cast<ptrdiff_t>(start), runs, layout.runBytes, reach));
}

} // namespace kgen
