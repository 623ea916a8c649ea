// What the runtime needs of a GPU driver, and the table of what is loaded on a device.
#pragma once

#include "runtime/core/Fork.h"
#include "runtime/core/Internal.h"

#include <atomic>
#include <memory>
#include <mutex>
#include <new>

namespace kgen::runtime {
inline namespace KGEN_ABI_NAMESPACE {

/// A variant, compiled for a device.
class Module {
public:
  explicit Module(const kgen_variant &built) : variant(built) {}
  virtual ~Module() = default;
  Module(const Module &) = delete;
  Module &operator=(const Module &) = delete;

  virtual void *handle() const = 0;
  /// Safe from many threads. `groups` is positive and fits 31 bits.
  virtual kgen_status enqueue(int32_t entry, uint32_t groups, bool overlapsPrevious, Slots slots,
                              const kgen_queue &queue) = 0;

  const kgen_variant &variant;
};

/// What a kgen_device points to.
class Device {
public:
  explicit Device(kgen_target kind) : target(kind) {}
  virtual ~Device() = default;
  Device(const Device &) = delete;
  Device &operator=(const Device &) = delete;

  static Device *of(kgen_device *device) { return reinterpret_cast<Device *>(device); }
  kgen_device *handle() { return reinterpret_cast<kgen_device *>(this); }

  /// Whether a variant suits this hardware by design. Passing over one that does not is no
  /// fallback.
  virtual kgen_status checkHardware(const kgen_variant &variant) const = 0;
  virtual kgen_status build(const kgen_kernel &kernel, const kgen_variant &variant,
                            std::unique_ptr<Module> &module) = 0;
  /// Whether the driver is sure that this is plain host memory.
  virtual bool isHostMemory(const void *address, const kgen_queue &queue) const = 0;

  /// The module chosen for a kernel, or built of a variant; or null. Takes no lock.
  Module *find(const void *kernelOrVariant) const {
    for (Entry *entry = buckets[bucketOf(kernelOrVariant)].load(std::memory_order_acquire); entry;
         entry = entry->next)
      if (entry->key == kernelOrVariant)
        return entry->module;
    return nullptr;
  }
  kgen_status loadVariant(const kgen_kernel &kernel, const kgen_variant &variant);
  /// Chooses the kernel's module: the variant of that name, or for null the best that loads.
  kgen_status load(const kgen_kernel &kernel, const char *forcedVariant);
  /// Modules use their device, so this comes before the destructor.
  void unloadAll();

  /// If not, it would check a family's matrix variant with the wrong arguments.
  bool knowsFamilies() const { return *static_cast<const volatile uintptr_t *>(&revision) == 1; }

  const kgen_target target;

private:
  struct Entry {
    const void *key;
    Module *module;
    std::unique_ptr<Module> owned;
    Entry *next;
  };
  static constexpr size_t bucketCount = 127;
  static size_t bucketOf(const void *key) { return reinterpret_cast<uintptr_t>(key) % bucketCount; }
  kgen_status insert(const void *key, Module *module, std::unique_ptr<Module> owned);

  std::recursive_mutex loading;
  std::atomic<Entry *> buckets[bucketCount] = {};
  /// A device that the first runtime of this ABI opened has a pointer here, and so an even number.
  const uintptr_t revision = 1;
};

inline kgen_status outOfMemory() { return kgen_fail(KGEN_ERROR_RESOURCES, "out of host memory"); }

/// Null if there is no memory: the runtime must build without exceptions.
template <class T>
std::unique_ptr<T[]> makeArray(size_t count) {
  return std::unique_ptr<T[]>(new (std::nothrow) T[count]());
}

/// Gives a new device, or null for no memory, to the caller.
inline kgen_status handOver(std::unique_ptr<Device> made, kgen_device **result) {
  if (!made || !Handles::add(made->handle()))
    return outOfMemory();
  *result = made.release()->handle();
  return KGEN_OK;
}

/// No GPU driver survives fork(). `device` may be null.
inline kgen_status checkNotInherited(const kgen_kernel &kernel, const kgen_device *device) {
  if (!Handles::isInherited(device))
    return KGEN_OK;
  return kgen_fail(KGEN_ERROR_STATE,
                   "%s: the device was opened before fork(), and serves only the parent",
                   kernel.symbol);
}

/// Fails unless `device` is this process's, and of the target: null for cpu and ref.
kgen_status checkDevice(const kgen_kernel &kernel, kgen_target target, kgen_device *device);

inline namespace v2 {
/// Checks the arguments and runs them. `module` is null on the host, and *plan is as in kgen_bind.
kgen_status runOn(const kgen_kernel &kernel, const kgen_variant &variant, Module *module,
                  const void *args, const kgen_queue &queue, const kgen_plan **plan);
} // namespace v2

} // namespace KGEN_ABI_NAMESPACE
} // namespace kgen::runtime
