// Running a plan or a packing, on the host or a device.
#include "runtime/core/Device.h"
#include "runtime/cpu/Cpu.h"

using namespace kgen::runtime;

namespace {

thread_local kgen_run_info latestRun;

constexpr kgen_queue callingThread = {};

/// Finds the variant's module, which is null on the host.
kgen_status findModule(const kgen_kernel *kernel, const kgen_variant *variant,
                       const kgen_queue &queue, Module *&module) {
  KGEN_TRY(checkVariant(kernel, variant));
  KGEN_TRY(checkDevice(*kernel, variant->target, queue.device));
  if (!queue.device) {
    if (queue.threads && !queue.threads->parallel_for)
      return kgen_fail(KGEN_ERROR_ARGUMENT, "%s: the threads' parallel_for is null",
                       kernel->symbol);
    return checkCpuRuns(*kernel, *variant);
  }
  module = Device::of(queue.device)->find(variant);
  if (!module)
    return kgen_fail(KGEN_ERROR_NOT_LOADED,
                     "%s: the %s variant is not loaded on this device: call kgen_load_variant",
                     kernel->symbol, variant->name);
  if (variant->target == KGEN_XPU && !queue.stream)
    return kgen_fail(KGEN_ERROR_ARGUMENT, "%s: the command list is null", kernel->symbol);
  return KGEN_OK;
}

kgen_status launchEntry(const kgen_kernel &kernel, const kgen_variant &variant, Module *module,
                        const kgen_launch &launch, int64_t tokens, Slots slots,
                        const kgen_queue &queue) {
  int64_t groups = kgen_group_count(&launch, tokens);
  if (groups == 0)
    return KGEN_OK;
  if (!module) {
    int64_t nanoseconds = 0;
    if (__builtin_mul_overflow(tokens, launch.nanoseconds_per_token, &nanoseconds))
      nanoseconds = INT64_MAX;
    runOnHost(variant.entries[launch.entry].function, slots.values, groups, nanoseconds,
              variant.target == KGEN_CPU ? queue.threads : nullptr);
    return KGEN_OK;
  }
  kgen_status status = module->enqueue(launch.entry, static_cast<uint32_t>(groups),
                                       launch.overlaps_previous != 0, slots, queue);
  return status == KGEN_OK ? status : kgen_fail(status, "%s: %s", kernel.symbol, kgen_last_error());
}

/// Makes `queue` the host's if the driver says that all the arrays are plain host memory. Device
/// memory, the usual case, costs one question.
kgen_status followMemory(const kgen_kernel &kernel, const void *args, kgen_queue &queue) {
  KGEN_TRY(checkNotInherited(kernel, queue.device));
  const Device &device = *Device::of(queue.device);
  const kgen_tensor *onHost = nullptr;
  for (const kgen_tensor &tensor : items(kernel.tensors, kernel.tensor_count)) {
    const void *address =
        tensor.extent == KGEN_SCALAR ? nullptr : readAt<const void *>(args, tensor.offset);
    if (!address)
      continue;
    if (device.isHostMemory(address, queue))
      onHost = &tensor;
    else if (!onHost)
      return KGEN_OK;
    else
      return kgen_fail(KGEN_ERROR_ARGUMENT,
                       "%s: '%s' is in plain host memory, but '%s' is the device's", kernel.symbol,
                       onHost->name, tensor.name);
  }
  if (onHost)
    queue.device = nullptr;
  return KGEN_OK;
}

} // namespace

namespace kgen::runtime {
inline namespace KGEN_ABI_NAMESPACE {

inline namespace v2 {

KGEN_WEAK kgen_status runOn(const kgen_kernel &kernel, const kgen_variant &variant, Module *module,
                            const void *args, const kgen_queue &queue, const kgen_plan **plan) {
  size_t count = kgen_slot_count(&kernel);
  auto *values = KGEN_STACK_ARRAY(uint64_t, count);
  auto *kinds = KGEN_STACK_ARRAY(kgen_slot_kind, count);
  KGEN_TRY(kgen_bind(&kernel, &variant, args, values, kinds, plan));
  if (!*plan)
    return KGEN_OK;
  auto tokens = readAt<int64_t>(args, 0);
  for (const kgen_launch &launch : items((*plan)->launches, (*plan)->launch_count))
    KGEN_TRY(launchEntry(kernel, variant, module, launch, tokens, {values, kinds, count}, queue));
  return KGEN_OK;
}

} // namespace v2
} // namespace KGEN_ABI_NAMESPACE
} // namespace kgen::runtime

KGEN_WEAK kgen_run_info kgen_last_run(void) { return latestRun; }

KGEN_WEAK kgen_status kgen_run_variant(const kgen_kernel *kernel, const kgen_variant *variant,
                                       const kgen_plan *plan, const void *args,
                                       const kgen_queue *queue) {
  const kgen_queue &where = queue ? *queue : callingThread;
  Module *module = nullptr;
  KGEN_TRY(findModule(kernel, variant, where, module));
  KGEN_TRY(runOn(*kernel, *variant, module, args, where, &plan));
  latestRun = {kernel, variant, plan};
  return KGEN_OK;
}

KGEN_WEAK kgen_status kgen_run(const kgen_kernel *kernel, kgen_target target, const void *args,
                               const kgen_queue *queue) {
  kgen_queue where = queue ? *queue : callingThread;
  if (kgen_family_of(kernel))
    KGEN_TRY(kgen_select(kernel, args, &kernel));
  if (target == KGEN_AUTO && where.device && kernel && args &&
      (readAt<int64_t>(args, 0) > 0 || runsWithoutTokens(kernel->variants[0].plans[0])))
    KGEN_TRY(followMemory(*kernel, args, where));
  const kgen_variant *variant = nullptr;
  KGEN_TRY(kgen_choose(kernel, target, &where, &variant));
  return kgen_run_variant(kernel, variant, nullptr, args, &where);
}

KGEN_WEAK kgen_status kgen_pack_variant(const kgen_kernel *kernel, int32_t tensor,
                                        const kgen_variant *variant, const void *source,
                                        void *buffer, size_t buffer_bytes, kgen_packed *packed,
                                        const kgen_queue *queue) {
  const kgen_queue &where = queue ? *queue : callingThread;
  Module *module = nullptr;
  KGEN_TRY(findModule(kernel, variant, where, module));
  const kgen_packing *packing = nullptr;
  KGEN_TRY(kgen_bind_pack(kernel, tensor, variant, source, buffer, buffer_bytes, &packing));
  if (!packed)
    return kgen_fail(KGEN_ERROR_ARGUMENT, "%s: `packed` is a null pointer", kernel->symbol);

  const uint64_t values[] = {reinterpret_cast<uintptr_t>(source),
                             reinterpret_cast<uintptr_t>(buffer)};
  const kgen_slot_kind kinds[] = {KGEN_SLOT_POINTER, KGEN_SLOT_POINTER};
  const kgen_grid_part grid = {1, packing->groups};
  auto nanoseconds = static_cast<int64_t>(packing->bytes / 4);
  KGEN_TRY(launchEntry(*kernel, *variant, module, {packing->entry, 1, &grid, nanoseconds, 0}, 1,
                       {values, kinds, 2}, where));
  *packed = {buffer, packing->layout};
  return KGEN_OK;
}

KGEN_WEAK kgen_status kgen_pack(const kgen_kernel *kernel, int32_t tensor, kgen_target target,
                                const void *source, void *buffer, size_t buffer_bytes,
                                kgen_packed *packed, const kgen_queue *queue) {
  kgen_queue where = queue ? *queue : callingThread;
  if (kernel && Cases(*kernel).count() == 1)
    kernel = &Cases(*kernel)[0];
  if (where.device && kernel && source && buffer && target == KGEN_AUTO) {
    KGEN_TRY(checkNotInherited(*kernel, where.device));
    const Device &device = *Device::of(where.device);
    bool onHost = device.isHostMemory(buffer, where);
    if (onHost != device.isHostMemory(source, where))
      return kgen_fail(KGEN_ERROR_ARGUMENT,
                       "%s: a weight and its packed buffer must both be on the device, or both on "
                       "the host",
                       kernel->symbol);
    if (onHost)
      where.device = nullptr;
  }
  const kgen_variant *variant = nullptr;
  KGEN_TRY(kgen_choose(kernel, target, &where, &variant));
  return kgen_pack_variant(kernel, tensor, variant, source, buffer, buffer_bytes, packed, &where);
}

KGEN_FIRST_NAME(kgen_last_run);
KGEN_FIRST_NAME(kgen_pack);
KGEN_FIRST_NAME(kgen_pack_variant);
KGEN_FIRST_NAME(kgen_run);
KGEN_FIRST_NAME(kgen_run_variant);
