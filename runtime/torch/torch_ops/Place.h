// Where a call runs: PyTorch's threads, or its current stream on a device.
#pragma once

#include "../kgen/family.h"

#include <ATen/Parallel.h>
#include <c10/core/DeviceGuard.h>

#include <atomic>
#include <dlfcn.h>
#include <mutex>

// From PyTorch 2.10. It uses PyTorch's threads even if this file is built without OpenMP.
extern "C" int32_t torch_parallel_for(int64_t, int64_t, int64_t, void (*)(int64_t, int64_t, void *),
                                      void *) __attribute__((weak));

namespace kgen::torch_ops {
inline namespace KGEN_ABI_NAMESPACE {
inline namespace v2 {

inline void check(kgen_status status) {
  TORCH_CHECK(status == KGEN_OK, "kgen: ", kgen_last_error());
}

/// Finding GPU functions at run time lets one build serve with and without a GPU.
template <typename Function>
Function *loadedFunction(const char *library, const char *name) {
  void *handle = dlopen(library, RTLD_LAZY | RTLD_NOLOAD);
  return handle ? reinterpret_cast<Function *>(dlsym(handle, name)) : nullptr;
}

/// Devices stay open: at exit, the driver may be gone before any destructor runs.
template <typename Opened, typename Open>
Opened *openOnce(c10::Device device, Open open) {
  static std::atomic<Opened *> devices[128];
  static std::mutex opening;
  size_t index = static_cast<uint16_t>(device.index());
  TORCH_CHECK(index < std::size(devices), "kgen: there is no device ", device);
  if (!devices[index]) {
    std::lock_guard<std::mutex> lock(opening);
    if (!devices[index])
      devices[index] = open();
  }
  return devices[index];
}

/// A kernel, readied for one device. Launches are ordered with the device's current stream.
class Place {
public:
  virtual ~Place() = default;
  virtual void run(const void *args) = 0;
  virtual void pack(int32_t tensor, const void *source, void *buffer, size_t bytes,
                    kgen_packed &packed) = 0;
  virtual bool isCapturing() const = 0;

  const kgen_variant *variant = nullptr;
};

/// The host, or a CUDA device.
class QueuePlace final : public Place {
public:
  QueuePlace(const kgen_kernel &served, c10::Device device) : kernel(served) {
    if (device.is_cpu()) {
      threads.parallel_for = parallelFor;
      threads.count = at::in_parallel_region() ? 1 : at::get_num_threads();
      queue.threads = &threads;
    } else {
      static auto *currentStream = loadedFunction<int32_t(int32_t, void **)>(
          "libtorch_cuda.so", "aoti_torch_get_current_cuda_stream");
      TORCH_CHECK(currentStream, "kgen: this PyTorch was not built for NVIDIA GPUs");
      TORCH_CHECK(currentStream(device.index(), &queue.stream) == 0, "kgen: ", device,
                  " has no current stream");
      queue.device = openOnce<kgen_device>(device, [&] {
        kgen_device *opened = nullptr;
        check(kgen_cuda_open_primary(device.index(), &opened));
        return opened;
      });
      check(kgen_load(&kernel, queue.device));
    }
    check(kgen_choose(&kernel, KGEN_AUTO, &queue, &variant));
  }

  void run(const void *args) override {
    check(kgen_run_variant(&kernel, variant, nullptr, args, &queue));
  }

  void pack(int32_t tensor, const void *source, void *buffer, size_t bytes,
            kgen_packed &packed) override {
    check(kgen_pack_variant(&kernel, tensor, variant, source, buffer, bytes, &packed, &queue));
  }

  bool isCapturing() const override {
    if (!queue.device)
      return false;
    static auto *ask = loadedFunction<int(void *, int *)>("libcuda.so.1", "cuStreamIsCapturing");
    int capturing = 0;
    return ask && ask(queue.stream, &capturing) == 0 && capturing != 0;
  }

private:
  static void parallelFor(void *, int64_t tasks, kgen_task task, void *closure) {
    auto body = [=](int64_t first, int64_t end) {
      for (; first < end; ++first)
        task(closure, first);
    };
    if (!torch_parallel_for)
      return at::parallel_for(0, tasks, 1, body);
    auto call = [](int64_t first, int64_t end, void *given) {
      (*static_cast<decltype(body) *>(given))(first, end);
    };
    torch_parallel_for(0, tasks, 1, call, &body);
  }

  const kgen_kernel &kernel;
  kgen_threads threads = {};
  kgen_queue queue = {};
};

} // namespace v2
} // namespace KGEN_ABI_NAMESPACE
} // namespace kgen::torch_ops
