// PyTorch through its stable C interface, found at run time. So one build serves every release from
// 2.10, and needs none of its headers.
#pragma once

#include "kgen/family.h"
#include "llvm/ADT/SmallVector.h"

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>

namespace kgen::ops {

/// One argument or result of an op. A tensor in it is owned, as is the box of an optional.
using Slot = uint64_t;
using BoxedFunction = void (*)(Slot *stack, uint64_t arguments, uint64_t results);
using Sizes = llvm::SmallVector<int64_t, 8>;

/// Call it first, once PyTorch is loaded. All that follows throws if it fails.
void openTorch();
void implement(const char *space, const char *name, BoxedFunction function);

enum class DeviceType : int32_t { Cpu = 0, Cuda = 1, Xpu = 12 };
struct Device {
  DeviceType type;
  int32_t index;
  bool operator==(const Device &) const = default;
  static Device of(Slot slot);
  std::string name() const;
};

void *currentCudaStream(int32_t index);
void *currentSyclQueue(int32_t index);
/// PyTorch's threads.
kgen_threads hostThreads();

std::optional<kgen_type> typeOfDtype(int32_t dtype);
/// Frees the box.
std::optional<Slot> unbox(Slot optional);

class Tensor {
public:
  Tensor() = default;
  /// Takes the tensor over.
  explicit Tensor(Slot slot);
  static Tensor empty(std::span<const int64_t> sizes, kgen_type type, Device device);

  explicit operator bool() const { return handle != nullptr; }
  Slot release() { return reinterpret_cast<Slot>(handle.release()); }
  void *data() const;

  void copyFrom(const Tensor &source) const;

  std::span<const int64_t> sizes, strides;
  std::optional<kgen_type> type;
  Device device{};

private:
  struct Deleter {
    void operator()(void *handle) const;
  };
  std::unique_ptr<void, Deleter> handle;
};

/// The one stride that steps through the axes from `first` to before `end`, if they have one. It is
/// `otherwise` if they hold no second element.
std::optional<int64_t> foldedStride(const Tensor &tensor, size_t first, size_t end,
                                    int64_t otherwise);

} // namespace kgen::ops
