// Runs generated kernels through an engine's own SYCL queue, on Level Zero or OpenCL. Unlike direct
// Level Zero appends, these launches are ordered with the queue's work and recorded by its graphs.
#ifndef KGEN_SYCL_HPP
#define KGEN_SYCL_HPP

#include "family.h"
#include "sycl_common.hpp"

#include <cstring>
#include <dlfcn.h>
#include <map>
#include <memory>
#include <mutex>
#include <shared_mutex>
#include <vector>

// Keeps a method apart from that of an older folder, which knows no families.
#define KGEN_SECOND_METHOD __attribute__((abi_tag("v2")))

namespace kgen {
inline namespace KGEN_ABI_NAMESPACE {

/// The kernels loaded on one device of one context. Any number of threads may share it. Nothing
/// throws. Destroy it after its launches have finished, and before the SYCL runtime shuts down.
class SyclDevice {
public:
  explicit SyclDevice(const sycl::queue &queue)
      : context(queue.get_context()), device(queue.get_device()) {}

  /// Chooses the device's variant and compiles it. Loading again is only a look-up.
  KGEN_SECOND_METHOD kgen_status load(const kgen_kernel *kernel) {
    if (!kernel)
      return kgen_fail(KGEN_ERROR_ARGUMENT, "the kernel is null");
    if (const kgen_family *family = kgen_family_of(kernel); family && family->case_count > 0) {
      for (int32_t index = 0; index < family->case_count; ++index)
        if (kgen_status status = load(&family->cases[index]->kernel))
          return status;
      return KGEN_OK;
    }
    if (find(kernel))
      return KGEN_OK;
    return sycl_detail::guarded(kernel->name, [&] {
      std::lock_guard<std::mutex> loadingAlone(loading);
      if (find(kernel))
        return KGEN_OK;
      Loaded made;
      if (kgen_status status = context.get_backend() == sycl_detail::levelZero
                                   ? loadOnLevelZero(kernel, made)
                                   : loadOnOpenCl(kernel, made))
        return status;
      std::unique_lock<std::shared_mutex> writing(reading);
      loaded.emplace(kernel, std::move(made));
      return KGEN_OK;
    });
  }

  /// The variant that runs here, or null before load(). For a family, that of its first case.
  KGEN_SECOND_METHOD const kgen_variant *variant(const kgen_kernel *kernel) const {
    if (const kgen_family *family = kgen_family_of(kernel); family && family->case_count > 0)
      kernel = &family->cases[0]->kernel;
    const Loaded *found = find(kernel);
    return found ? found->variant : nullptr;
  }

  /// As kgen_pack(). The size comes from kgen_packed_size() for KGEN_XPU. For a family, pass
  /// the case that kgen_select() gives.
  KGEN_SECOND_METHOD kgen_status pack(const kgen_kernel *kernel, int32_t tensor, const void *source,
                                      void *buffer, size_t bufferBytes, kgen_packed *packed,
                                      sycl::queue &queue) const {
    if (const kgen_family *family = kgen_family_of(kernel); family && family->case_count == 1)
      kernel = &family->cases[0]->kernel;
    return withLoaded(kernel, queue, [&](const Loaded &code) {
      if (!packed)
        return kgen_fail(KGEN_ERROR_ARGUMENT, "%s: the kgen_packed is null", kernel->name);
      const kgen_packing *packing = nullptr;
      if (kgen_status status =
              kgen_bind_pack(kernel, tensor, code.variant, source, buffer, bufferBytes, &packing))
        return status;
      orderIfNeeded(queue);
      launch(queue, code, packing->entry, packing->groups,
             [&](sycl::handler &handler) { handler.set_args(source, buffer); });
      *packed = {buffer, packing->layout};
      return KGEN_OK;
    });
  }

  /// As kgen_run(), on USM pointers. `plan` forces one of the variant's plans.
  KGEN_SECOND_METHOD kgen_status run(const kgen_kernel *kernel, const void *args,
                                     sycl::queue &queue, const kgen_plan *plan = nullptr) const {
    if (kgen_status status = kgen_family_of(kernel) ? kgen_select(kernel, args, &kernel) : KGEN_OK)
      return status;
    return withLoaded(kernel, queue, [&](const Loaded &code) {
      static thread_local std::vector<uint64_t> slots;
      static thread_local std::vector<kgen_slot_kind> kinds;
      slots.resize(kgen_slot_count(kernel));
      kinds.resize(slots.size());
      kgen_status status = kgen_bind(kernel, code.variant, args, slots.data(), kinds.data(), &plan);
      if (status != KGEN_OK || !plan)
        return status;
      orderIfNeeded(queue);
      for (int32_t index = 0; index < plan->launch_count; ++index) {
        const kgen_launch &step = plan->launches[index];
        if (int64_t groups = kgen_group_count(&step, read<int64_t>(args)))
          launch(queue, code, step.entry, groups,
                 [&](sycl::handler &handler) { setArguments(handler, slots, kinds); });
      }
      return KGEN_OK;
    });
  }

private:
  struct Loaded {
    const kgen_variant *variant = nullptr;
    std::vector<sycl::kernel> entries;
  };

  template <class T>
  static T read(const void *bytes) {
    T value;
    std::memcpy(&value, bytes, sizeof value);
    return value;
  }

  static void setArguments(sycl::handler &handler, const std::vector<uint64_t> &slots,
                           const std::vector<kgen_slot_kind> &kinds) {
    for (int index = 0; index < static_cast<int>(slots.size()); ++index) {
      if (kinds[index] == KGEN_SLOT_POINTER)
        handler.set_arg(index, read<void *>(&slots[index]));
      else if (kinds[index] == KGEN_SLOT_F32)
        handler.set_arg(index, read<float>(&slots[index]));
      else
        handler.set_arg(index, read<int64_t>(&slots[index]));
    }
  }

  /// On an out-of-order queue, a call behaves as on an in-order one.
  static void orderIfNeeded(sycl::queue &queue) {
    if (!queue.is_in_order())
      queue.ext_oneapi_submit_barrier();
  }

  template <class SetArguments>
  static void launch(sycl::queue &queue, const Loaded &code, int32_t entry, int64_t groups,
                     SetArguments setArguments) {
    auto groupSize = static_cast<size_t>(code.variant->entries[entry].group_size);
    queue.submit([&](sycl::handler &handler) {
      setArguments(handler);
      handler.parallel_for(sycl::nd_range<1>(static_cast<size_t>(groups) * groupSize, groupSize),
                           code.entries[entry]);
    });
    orderIfNeeded(queue);
  }

  const Loaded *find(const kgen_kernel *kernel) const {
    std::shared_lock<std::shared_mutex> lock(reading);
    auto found = loaded.find(kernel);
    return found == loaded.end() ? nullptr : &found->second;
  }

  template <class Call>
  kgen_status withLoaded(const kgen_kernel *kernel, const sycl::queue &queue, Call call) const {
    if (!kernel)
      return kgen_fail(KGEN_ERROR_ARGUMENT, "the kernel is null");
    const Loaded *code = find(kernel);
    if (!code)
      return kgen_fail(KGEN_ERROR_NOT_LOADED, "%s: call SyclDevice::load() first", kernel->name);
    if (queue.get_device() != device || queue.get_context() != context)
      return kgen_fail(KGEN_ERROR_ARGUMENT, "%s: the queue is of another device or context",
                       kernel->name);
    return sycl_detail::guarded(kernel->name, [&] { return call(*code); });
  }

  /// A function of the back end's library. SYCL has loaded that already, so nothing links to it.
  template <class Function>
  static Function *lookUp(const char *library, const char *name) {
    void *handle = dlopen(library, RTLD_NOW);
    void *function = handle ? dlsym(handle, name) : nullptr;
    if (!function)
      throw std::runtime_error(dlerror());
    return reinterpret_cast<Function *>(function);
  }

  KGEN_SECOND_METHOD kgen_status loadOnLevelZero(const kgen_kernel *kernel, Loaded &made) {
    using sycl_detail::keep, sycl_detail::levelZero;
    kgen_queue onDevice = {native.get(), nullptr, nullptr, 0};
    if (!native) {
      if (kgen_status status = kgen_xpu_open(sycl::get_native<levelZero>(context),
                                             sycl::get_native<levelZero>(device), &onDevice.device))
        return status;
      native.reset(onDevice.device);
    }
    if (kgen_status status = kgen_load(kernel, native.get()))
      return status;
    if (kgen_status status = kgen_choose(kernel, KGEN_XPU, &onDevice, &made.variant))
      return status;

    // ze_kernel_desc_t, spelt out so that Level Zero's headers are not needed.
    struct Description {
      int type;
      const void *next;
      uint32_t flags;
      const char *name;
    };
    constexpr int descriptionType = 0x1d;
    auto create = lookUp<unsigned(ze_module_handle_t, const Description *, ze_kernel_handle_t *)>(
        "libze_loader.so.1", "zeKernelCreate");
    auto module = static_cast<ze_module_handle_t>(kgen_module_handle(made.variant, native.get()));
    auto bundle = sycl::make_kernel_bundle<levelZero, sycl::bundle_state::executable>(
        {module, keep}, context);
    for (int32_t index = 0; index < made.variant->entry_count; ++index) {
      Description description = {descriptionType, nullptr, 0, made.variant->entries[index].name};
      ze_kernel_handle_t entry = nullptr;
      if (unsigned result = create(module, &description, &entry))
        return kgen_fail(KGEN_ERROR_DRIVER, "zeKernelCreate failed with 0x%x", result);
      made.entries.push_back(sycl::make_kernel<levelZero>({bundle, entry}, context));
    }
    return KGEN_OK;
  }

  kgen_status loadOnOpenCl(const kgen_kernel *kernel, Loaded &made) const {
    constexpr auto openCl = sycl::backend::opencl;
    if (context.get_backend() != openCl)
      return kgen_fail(KGEN_ERROR_UNAVAILABLE, "%s: the queue is on neither Level Zero nor OpenCL",
                       kernel->name);
    // The matrix variant is only ever used after its check, which runs on Level Zero.
    made.variant = kgen_find_variant(kernel, KGEN_XPU, "portable");
    if (!made.variant)
      return kgen_fail(KGEN_ERROR_UNAVAILABLE, "%s was not built for xpu", kernel->name);

#define KGEN_OPENCL(name) lookUp<decltype(name)>("libOpenCL.so.1", #name)
    // get_native() adds a reference. That of the device counts only for sub-devices.
    std::shared_ptr<_cl_context> clContext(sycl::get_native<openCl>(context),
                                           KGEN_OPENCL(clReleaseContext));
    std::shared_ptr<_cl_device_id> clDevice(sycl::get_native<openCl>(device),
                                            KGEN_OPENCL(clReleaseDevice));
    cl_device_id target = clDevice.get();
    cl_int result = CL_SUCCESS;
    const kgen_binary &code = made.variant->code;
    std::shared_ptr<_cl_program> program(
        KGEN_OPENCL(clCreateProgramWithIL)(clContext.get(), code.data, code.size, &result),
        KGEN_OPENCL(clReleaseProgram));
    // Intel's CPU runtime refuses the GPU's option, and has 64-bit offsets anyway.
    const char *options = device.is_gpu() ? "-cl-intel-greater-than-4GB-buffer-required" : "";
    if (result == CL_SUCCESS)
      result = KGEN_OPENCL(clBuildProgram)(program.get(), 1, &target, options, nullptr, nullptr);
    for (int32_t index = 0; result == CL_SUCCESS && index < made.variant->entry_count; ++index) {
      std::shared_ptr<_cl_kernel> entry(
          KGEN_OPENCL(clCreateKernel)(program.get(), made.variant->entries[index].name, &result),
          KGEN_OPENCL(clReleaseKernel));
      if (result == CL_SUCCESS)
        made.entries.push_back(sycl::make_kernel<openCl>(entry.get(), context));
    }
#undef KGEN_OPENCL
    if (result != CL_SUCCESS)
      return kgen_fail(KGEN_ERROR_DRIVER, "%s: OpenCL could not build it (error %d)", kernel->name,
                       result);
    return KGEN_OK;
  }

  sycl::context context;
  sycl::device device;
  /// Owns the Level Zero modules, and so outlives the kernels below.
  std::unique_ptr<kgen_device, void (*)(kgen_device *)> native{nullptr, kgen_device_close};
  std::mutex loading;
  mutable std::shared_mutex reading;
  std::map<const kgen_kernel *, Loaded> loaded;
};

} // namespace KGEN_ABI_NAMESPACE
} // namespace kgen
#endif
