#include "runtime/core/Device.h"

namespace kgen::runtime {
inline namespace KGEN_ABI_NAMESPACE {

KGEN_WEAK kgen_status Device::insert(const void *key, Module *module,
                                     std::unique_ptr<Module> owned) {
  std::atomic<Entry *> &bucket = buckets[bucketOf(key)];
  auto *entry = new (std::nothrow) Entry{key, module, std::move(owned), bucket.load()};
  if (!entry)
    return outOfMemory();
  bucket.store(entry, std::memory_order_release);
  return KGEN_OK;
}

KGEN_WEAK kgen_status Device::loadVariant(const kgen_kernel &kernel, const kgen_variant &variant) {
  std::lock_guard lock(loading);
  if (find(&variant))
    return KGEN_OK;
  std::unique_ptr<Module> module;
  kgen_status status = checkHardware(variant);
  if (status == KGEN_OK)
    status = build(kernel, variant, module);
  if (status != KGEN_OK)
    return kgen_fail(status, "%s: cannot load the %s variant: %s", kernel.symbol, variant.name,
                     kgen_last_error());
  Module *built = module.get();
  return insert(&variant, built, std::move(module));
}

KGEN_WEAK kgen_status Device::load(const kgen_kernel &kernel, const char *forcedVariant) {
  std::lock_guard lock(loading);
  if (find(&kernel))
    return KGEN_OK;
  kgen_status status = KGEN_OK;
  SavedError fallbackCause;
  for (const kgen_variant &variant : items(kernel.variants, kernel.variant_count)) {
    if (variant.target != target ||
        (forcedVariant && std::strcmp(variant.name, forcedVariant) != 0))
      continue;
    bool expected = variant.requirement == KGEN_NEEDS_DPAS || checkHardware(variant) == KGEN_OK;
    status = loadVariant(kernel, variant);
    if (status == KGEN_OK) {
      KGEN_TRY(insert(&kernel, find(&variant), nullptr));
      if (*fallbackCause.text)
        kgen_notify("%s; falling back to %s", fallbackCause.text, variant.name);
      return KGEN_OK;
    }
    if (expected)
      fallbackCause.save();
  }
  return status != KGEN_OK ? status : notBuiltFor(kernel, target);
}

KGEN_WEAK void Device::unloadAll() {
  for (std::atomic<Entry *> &bucket : buckets)
    for (Entry *entry = bucket.exchange(nullptr); entry;) {
      Entry *next = entry->next;
      delete entry;
      entry = next;
    }
}

} // namespace KGEN_ABI_NAMESPACE
} // namespace kgen::runtime

KGEN_WEAK void kgen_device_close(kgen_device *device) {
  using kgen::runtime::Handles;
  // A child that unloaded the modules could take them from its parent.
  if (!device || Handles::isInherited(device))
    return;
  Handles::remove(device);
  auto *open = kgen::runtime::Device::of(device);
  open->unloadAll();
  delete open;
}

KGEN_WEAK void *kgen_module_handle(const kgen_variant *variant, kgen_device *device) {
  auto *module = device ? kgen::runtime::Device::of(device)->find(variant) : nullptr;
  return module ? module->handle() : nullptr;
}
