#include "sycl_calls.h"

#include "kgen/sycl.hpp"

namespace {

sycl::queue &queueAt(void *queue) { return *static_cast<sycl::queue *>(queue); }

/// Devices stay open: at exit, the driver may be gone before any destructor runs.
kgen::SyclDevice &deviceOf(int32_t index, void *queue) {
  static std::map<int32_t, kgen::SyclDevice *> devices;
  static std::mutex mutex;
  std::scoped_lock lock(mutex);
  kgen::SyclDevice *&device = devices[index];
  if (!device)
    device = new kgen::SyclDevice(queueAt(queue));
  return *device;
}

const char *failureOf(kgen_status status) {
  return status == KGEN_OK ? nullptr : kgen_last_error();
}

const char *load(int32_t index, void *queue, const kgen_kernel *kernel,
                 const kgen_variant **variant) {
  kgen::SyclDevice &device = deviceOf(index, queue);
  const char *failure = failureOf(device.load(kernel));
  *variant = device.variant(kernel);
  return failure;
}

const char *run(int32_t index, void *queue, const kgen_kernel *kernel, const void *args) {
  return failureOf(deviceOf(index, queue).run(kernel, args, queueAt(queue)));
}

const char *pack(int32_t index, void *queue, const kgen_kernel *kernel, int32_t tensor,
                 const void *source, void *buffer, size_t bytes, kgen_packed *packed) {
  return failureOf(
      deviceOf(index, queue).pack(kernel, tensor, source, buffer, bytes, packed, queueAt(queue)));
}

bool isRecording(void *queue) {
  return queueAt(queue).ext_oneapi_get_state() ==
         sycl::ext::oneapi::experimental::queue_state::recording;
}

} // namespace

// NOLINTNEXTLINE(readability-identifier-naming): found by this name
extern "C" const kgen_sycl_calls kgen_sycl = {load, run, pack, isRecording};
