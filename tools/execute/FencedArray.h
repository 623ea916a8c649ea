// An array in a platform's memory, with strides and fences if wanted.
#pragma once

#include "tools/execute/Platform.h"

namespace kgen {

/// In bytes.
struct ArrayLayout {
  struct Axis {
    size_t length, stride;
  };
  std::vector<Axis> axes = {}; ///< Along which the runs lie, in the order of the dense array.
  size_t runBytes = 0;         ///< Of what lies side by side.
  size_t misalignment = 0;     ///< From Platform::memoryAlignment.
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
  /// Throws InternalError if a byte around the runs has changed, or the runs from any `contents`.
  void checkUntouched(const std::byte *contents) const;

private:
  bool isDense() const { return reach == runs * layout.runBytes && layout.axes.size() <= 1; }
  bool isPlain() const { return start == 0 && isDense(); }
  size_t runStart(size_t run) const;
  std::vector<std::byte> fetch() const;

  Platform *platform;
  std::string name;
  ArrayLayout layout;
  size_t runs;
  size_t reach; ///< From the first run to the end of the last.
  size_t start;
  size_t size;
  Platform::Memory memory;
};

} // namespace kgen
