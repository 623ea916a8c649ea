// Which variant serves a call: KGEN_BACKEND, the hardware and the fallbacks.
#include "runtime/core/Device.h"
#include "runtime/cpu/Cpu.h"

#include <cstdlib>
#include <string_view>

using namespace kgen::runtime;

namespace {

/// KGEN_BACKEND: a comma-separated list of TARGET, TARGET:VARIANT or VARIANT.
class ForcedBackends {
public:
  ForcedBackends() : ForcedBackends(std::getenv("KGEN_BACKEND")) {}

  static const ForcedBackends &get() { return madeOnce<ForcedBackends>(); }

  kgen_status check() const {
    if (valid)
      return KGEN_OK;
    return kgen_fail(KGEN_ERROR_ARGUMENT,
                     "KGEN_BACKEND=%s names no backend: use cpu, ref, xpu or cuda, or a variant "
                     "such as avx2, portable or sm80",
                     text);
  }
  /// Whether a call that leaves the choice to kgen may use this target.
  bool allows(kgen_target target) const { return named == 0 || (named >> target & 1); }
  const char *variantOf(kgen_target target) const {
    return *variants[target] ? variants[target] : nullptr;
  }
  /// Adds the variable to the message of a failure that it may have caused.
  kgen_status blame(kgen_status status) const {
    return status == KGEN_OK || named == 0
               ? status
               : kgen_fail(status, "%s (KGEN_BACKEND=%s)", kgen_last_error(), text);
  }

private:
  explicit ForcedBackends(const char *value) {
    std::snprintf(text, sizeof text, "%s", value ? value : "");
    for (std::string_view rest = text; !rest.empty();) {
      std::string_view item = rest.substr(0, rest.find(','));
      rest.remove_prefix(item.size() + (item.size() < rest.size()));
      if (item != "auto" && !add(item))
        valid = false;
    }
  }

  static kgen_target targetOfVariant(std::string_view name) {
    if (name == "dpas" || name == "bf16" || name == "portable")
      return KGEN_XPU;
    if (name.substr(0, 2) == "sm")
      return KGEN_CUDA;
    bool cpu = name.substr(0, 3) == "avx" || name == "amx" || name == "baseline" || name == "neon";
    return cpu ? KGEN_CPU : KGEN_AUTO;
  }

  bool add(std::string_view item) {
    std::string_view prefix = item.substr(0, item.find(':')), variant = item;
    kgen_target target = targetOfVariant(item);
    for (kgen_target candidate : {KGEN_XPU, KGEN_CPU, KGEN_CUDA, KGEN_REF})
      if (prefix == kgen_target_name(candidate)) {
        target = candidate;
        variant.remove_prefix(prefix.size() + (prefix.size() < item.size()));
      }
    if (target == KGEN_AUTO || variant.size() >= sizeof *variants)
      return false;
    named |= 1u << target;
    variants[target][variant.copy(variants[target], variant.size())] = 0;
    return true;
  }

  char text[128] = {};
  char variants[KGEN_REF + 1][32] = {};
  unsigned named = 0; ///< A bit for each target.
  bool valid = true;
};

kgen_status checkHasVariant(const kgen_kernel &kernel, kgen_target target, const char *name) {
  if (!name || kgen_find_variant(&kernel, target, name))
    return KGEN_OK;
  return kgen_fail(KGEN_ERROR_UNAVAILABLE, "%s has no %s variant named %s", kernel.symbol,
                   kgen_target_name(target), name);
}

kgen_status chooseOfHostTarget(const kgen_kernel &kernel, kgen_target target, const char *forced,
                               const kgen_variant **chosen) {
  KGEN_TRY(checkHasVariant(kernel, target, forced));
  const kgen_variant *refused = nullptr;
  for (const kgen_variant &variant : items(kernel.variants, kernel.variant_count)) {
    if (variant.target != target || (forced && std::strcmp(variant.name, forced) != 0))
      continue;
    if (cpuMeets(variant.requirement)) {
      *chosen = &variant;
      return KGEN_OK;
    }
    refused = &variant;
  }
  return refused ? checkCpuRuns(kernel, *refused) : notBuiltFor(kernel, target);
}

kgen_status chooseOnHost(const kgen_kernel &kernel, const ForcedBackends &forced,
                         const kgen_variant **chosen) {
  if (!forced.allows(KGEN_CPU) && !forced.allows(KGEN_REF))
    return kgen_fail(KGEN_ERROR_UNAVAILABLE,
                     "%s: the call is on host memory, which only cpu and ref can serve",
                     kernel.symbol);
  if (!forced.allows(KGEN_CPU))
    return chooseOfHostTarget(kernel, KGEN_REF, forced.variantOf(KGEN_REF), chosen);
  const kgen_variant *reference =
      forced.allows(KGEN_REF) ? kgen_find_variant(&kernel, KGEN_REF, "ref") : nullptr;
  uint32_t *reported = kernel.reported ? kernel.reported : kgen_family_of(&kernel)->reported;
  if (!reference || !__atomic_load_n(reported, __ATOMIC_RELAXED)) {
    kgen_status status = chooseOfHostTarget(kernel, KGEN_CPU, forced.variantOf(KGEN_CPU), chosen);
    if (status == KGEN_OK || !reference)
      return status;
    if (!__atomic_exchange_n(reported, 1, __ATOMIC_RELAXED))
      kgen_notify("%s; falling back to ref", kgen_last_error());
  }
  *chosen = reference;
  return KGEN_OK;
}

kgen_status chooseOnDevice(const kgen_kernel &kernel, const Device &device,
                           const kgen_variant **chosen) {
  if (const Module *module = device.find(&kernel)) {
    *chosen = &module->variant;
    return KGEN_OK;
  }
  KGEN_TRY(kgen_accepts(&kernel, device.target, nullptr, 0));
  return kgen_fail(KGEN_ERROR_NOT_LOADED, "%s is not loaded on this device: call %s_load first",
                   kernel.symbol, kernel.symbol);
}

} // namespace

namespace kgen::runtime {
inline namespace KGEN_ABI_NAMESPACE {

KGEN_WEAK kgen_status checkDevice(const kgen_kernel &kernel, kgen_target target,
                                  kgen_device *device) {
  const char *name = kgen_target_name(target);
  if (isHost(target) && device)
    return kgen_fail(KGEN_ERROR_ARGUMENT, "%s: %s runs on host memory, but a device was given",
                     kernel.symbol, name);
  if (!isHost(target) && !device)
    return kgen_fail(KGEN_ERROR_UNAVAILABLE, "%s: no %s device was given: see kgen_%s_open",
                     kernel.symbol, name, name);
  if (device && Device::of(device)->target != target)
    return kgen_fail(KGEN_ERROR_ARGUMENT, "%s: the call is for %s, but the device is of %s",
                     kernel.symbol, name, kgen_target_name(Device::of(device)->target));
  return checkNotInherited(kernel, device);
}

} // namespace KGEN_ABI_NAMESPACE
} // namespace kgen::runtime

KGEN_WEAK kgen_status kgen_choose(const kgen_kernel *kernel, kgen_target target,
                                  const kgen_queue *queue, const kgen_variant **variant) {
  if (!kernel || !variant || static_cast<unsigned>(target) > KGEN_REF)
    return kgen_fail(KGEN_ERROR_ARGUMENT, "kgen_choose: a null pointer, or an unknown target");
  kernel = &Cases(*kernel)[0];
  const ForcedBackends &forced = ForcedBackends::get();
  KGEN_TRY(forced.check());
  kgen_device *handle = queue ? queue->device : nullptr;
  if (target != KGEN_AUTO)
    KGEN_TRY(checkDevice(*kernel, target, handle));
  if (!handle)
    return forced.blame(
        target == KGEN_AUTO
            ? chooseOnHost(*kernel, forced, variant)
            : chooseOfHostTarget(*kernel, target, forced.variantOf(target), variant));
  KGEN_TRY(checkNotInherited(*kernel, handle));
  const Device &device = *Device::of(handle);
  if (target == KGEN_AUTO && !forced.allows(device.target))
    return forced.blame(kgen_fail(KGEN_ERROR_UNAVAILABLE,
                                  "%s: the call is on a device's memory, which only %s can serve",
                                  kernel->symbol, kgen_target_name(device.target)));
  return chooseOnDevice(*kernel, device, variant);
}

KGEN_WEAK kgen_status kgen_load(const kgen_kernel *kernel, kgen_device *device) {
  if (!kernel)
    return kgen_fail(KGEN_ERROR_ARGUMENT, "the kernel is null");
  if (!device)
    return kgen_fail(KGEN_ERROR_UNAVAILABLE,
                     "%s: no device was given: see kgen_xpu_open and kgen_cuda_open",
                     kernel->symbol);
  KGEN_TRY(checkNotInherited(*kernel, device));
  if (Cases cases(*kernel); cases.areOthers()) {
    for (int32_t i = 0; i < cases.count(); ++i)
      KGEN_TRY(kgen_load(&cases[i], device));
    return KGEN_OK;
  }
  Device &open = *Device::of(device);
  if (open.find(kernel))
    return KGEN_OK;
  const ForcedBackends &forced = ForcedBackends::get();
  KGEN_TRY(forced.check());
  const char *variant = forced.variantOf(open.target);
  KGEN_TRY(forced.blame(checkHasVariant(*kernel, open.target, variant)));
  if (open.target == KGEN_XPU && kgen_family_of(kernel) && !open.knowsFamilies() &&
      kgen_find_variant(kernel, KGEN_XPU, "dpas")) {
    kgen_notify("%s: an older folder's runtime opened this device; falling back to portable",
                kernel->symbol);
    variant = "portable";
  }
  return forced.blame(open.load(*kernel, variant));
}

KGEN_WEAK kgen_status kgen_load_variant(const kgen_kernel *kernel, const kgen_variant *variant,
                                        kgen_device *device) {
  KGEN_TRY(checkVariant(kernel, variant));
  KGEN_TRY(checkDevice(*kernel, variant->target, device));
  return device ? Device::of(device)->loadVariant(*kernel, *variant)
                : checkCpuRuns(*kernel, *variant);
}

KGEN_FIRST_NAME(kgen_choose);
KGEN_FIRST_NAME(kgen_load);
