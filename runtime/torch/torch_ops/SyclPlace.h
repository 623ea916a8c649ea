// An Intel GPU. Launches go through PyTorch's own SYCL queue, so that its graphs record them.
#pragma once

#include "Place.h"

#define SYCL_DISABLE_FSYCL_SYCLHPP_WARNING
#include "../kgen/sycl.hpp"

namespace kgen::torch_ops {
inline namespace KGEN_ABI_NAMESPACE {
inline namespace v2 {

class SyclPlace final : public Place {
public:
  /// `where` must be the current device.
  SyclPlace(const kgen_kernel &served, c10::Device where)
      : kernel(served), queue(currentQueue()),
        device(*openOnce<SyclDevice>(where, [&] { return new SyclDevice(queue); })) {
    check(device.load(&kernel));
    variant = device.variant(&kernel);
  }

  void run(const void *args) override { check(device.run(&kernel, args, queue)); }

  void pack(int32_t tensor, const void *source, void *buffer, size_t bytes,
            kgen_packed &packed) override {
    check(device.pack(&kernel, tensor, source, buffer, bytes, &packed, queue));
  }

  bool isCapturing() const override {
#ifdef SYCL_EXT_ONEAPI_GRAPH
    return queue.ext_oneapi_get_state() == sycl::ext::oneapi::experimental::queue_state::recording;
#else
    return false;
#endif
  }

private:
  static sycl::queue &currentQueue() {
    static auto *ask =
        loadedFunction<int32_t(void **)>("libtorch_xpu.so", "aoti_torch_get_current_sycl_queue");
    void *queue = nullptr;
    TORCH_CHECK(ask && ask(&queue) == 0, "kgen: this PyTorch has no SYCL queue to offer");
    return *static_cast<sycl::queue *>(queue);
  }

  const kgen_kernel &kernel;
  sycl::queue &queue;
  SyclDevice &device;
};

} // namespace v2
} // namespace KGEN_ABI_NAMESPACE
} // namespace kgen::torch_ops
