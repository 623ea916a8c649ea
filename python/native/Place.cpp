#include "python/native/Place.h"

#include "python/native/Failure.h"
#include "runtime/core/SharedLibrary.h"

#include <map>
#include <mutex>

namespace kgen::ops {
namespace {

/// Devices stay open: at exit, the driver may be gone before any destructor runs.
kgen_device *cudaDevice(int32_t index) {
  static std::map<int32_t, kgen_device *> devices;
  static std::mutex mutex;
  std::scoped_lock lock(mutex);
  kgen_device *&device = devices[index];
  if (!device)
    check(kgen_cuda_open_primary(index, &device));
  return device;
}

void checkSycl(const char *failure) {
  if (failure)
    fail("{}", failure);
}

} // namespace

const kgen_sycl_calls *syclCalls = nullptr;

Place::Place(const kgen_kernel &kernel, Device device) : kernel(kernel), device(device) {
  if (device.type == DeviceType::Xpu) {
    if (!syclCalls)
      fail("{} was not loaded for the target xpu", kernel.name);
    syclQueue = currentSyclQueue(device.index);
    checkSycl(syclCalls->load(device.index, syclQueue, &kernel, &variant));
    return;
  }
  if (device.type == DeviceType::Cuda) {
    queue = {.device = cudaDevice(device.index), .stream = currentCudaStream(device.index)};
    check(kgen_load(&kernel, queue.device));
  } else if (device.type == DeviceType::Cpu) {
    threads = hostThreads();
    queue.threads = &threads;
  } else {
    fail("{}: the tensors are on {}", kernel.name, device.name());
  }
  check(kgen_choose(&kernel, KGEN_AUTO, &queue, &variant));
}

void Place::run(const void *args) const {
  if (syclQueue)
    checkSycl(syclCalls->run(device.index, syclQueue, &kernel, args));
  else
    check(kgen_run_variant(&kernel, variant, nullptr, args, &queue));
}

kgen_packed Place::pack(int32_t tensor, const void *source, const Tensor &buffer) const {
  kgen_packed packed = {};
  auto bytes = static_cast<size_t>(buffer.sizes[0]);
  if (syclQueue)
    checkSycl(syclCalls->pack(device.index, syclQueue, &kernel, tensor, source, buffer.data(),
                              bytes, &packed));
  else
    check(
        kgen_pack_variant(&kernel, tensor, variant, source, buffer.data(), bytes, &packed, &queue));
  return packed;
}

bool Place::isCapturing() const {
  if (syclQueue)
    return syclCalls->is_recording(syclQueue);
  if (!queue.device)
    return false;
  int (*ask)(void *, int *) = nullptr;
  int status = 0;
  return runtime::SharedLibrary("libcuda.so.1", "CUDA's driver").find(ask, "cuStreamIsCapturing") &&
         ask(queue.stream, &status) == 0 && status != 0;
}

} // namespace kgen::ops
