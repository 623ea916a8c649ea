// An array in a platform's memory, with padded rows and fences if wanted.
#pragma once

#include "tools/execute/Platform.h"

namespace kgen {

/// In bytes.
struct ArrayLayout {
  size_t rows = 1;
  size_t rowBytes = 0;
  size_t padding = 0;      ///< After each row but the last.
  size_t misalignment = 0; ///< From Platform::memoryAlignment.
  bool fenced = false;
};

/// Whatever is not the array's contents holds 0xff bytes: NaN in every float type, or -1.
class FencedArray {
public:
  /// `contents` is dense. Without any, the array holds 0xff too, unless it is plain.
  FencedArray(Platform &platform, std::string name, const ArrayLayout &layout,
              const std::byte *contents);

  std::byte *data() const { return memory.get() + start; }
  /// Makes it dense again.
  void read(std::byte *contents) const;
  /// Throws InternalError if a byte around the rows has changed, or the rows from any `contents`.
  void checkUntouched(const std::byte *contents) const;

private:
  bool isPlain() const { return start == 0 && layout.padding == 0; }
  size_t rowStart(size_t row) const { return start + row * (layout.rowBytes + layout.padding); }
  std::vector<std::byte> fetch() const;

  Platform *platform;
  std::string name;
  ArrayLayout layout;
  size_t start;
  size_t size;
  Platform::Memory memory;
};

} // namespace kgen
