// The bridge as C functions for ctypes. With KGEN_TORCH_XPU, it also takes PyTorch's SYCL queues.
#include "kgen/bridge.h"
#ifdef KGEN_TORCH_XPU
#include "kgen/sycl_bridge.hpp"
#endif

#include <string>

namespace {

/// Calls `use` with the queue for a torch device type and its stream's handle.
template <class Use>
kgen_status withQueue(const std::string &device, void *stream, Use use) {
  if (device == "cpu")
    return use(kgen_bridge_no_gpu());
  if (device == "cuda")
    return use(kgen_bridge_cuda_stream(stream));
#ifdef KGEN_TORCH_XPU
  if (device == "xpu")
    return use(kgen::bridgeQueue(*static_cast<sycl::queue *>(stream)));
#endif
  return kgen_fail(KGEN_ERROR_UNAVAILABLE, "the binding was not built for %s", device.c_str());
}

} // namespace

extern "C" {

const char *binding_error() { return kgen_last_error(); }

kgen_status binding_fail(const char *text) { return kgen_fail(KGEN_ERROR_TASK, "%s", text); }

kgen_status binding_create(kgen_notice_handler notify, kgen_bridge **bridge) {
  kgen_set_notice_handler(notify, nullptr);
  return kgen_bridge_create(nullptr, bridge);
}

kgen_status binding_submit(kgen_bridge *bridge, const char *device, void *stream,
                           kgen_bridge_task task, void *user) {
  return withQueue(device, stream,
                   [&](auto queue) { return kgen_bridge_submit(bridge, queue, task, user); });
}

kgen_status binding_sync(kgen_bridge *bridge, const char *device, void *stream,
                         int64_t allowPending) {
  return withQueue(device, stream,
                   [&](auto queue) { return kgen_bridge_sync(bridge, queue, allowPending); });
}

kgen_status binding_is_capturing(const char *device, void *stream, int *capturing) {
  return withQueue(device, stream,
                   [&](auto queue) { return kgen_bridge_is_recording(queue, capturing); });
}

kgen_status binding_wait(kgen_bridge *bridge) { return kgen_bridge_wait(bridge); }

kgen_status binding_shutdown(kgen_bridge *bridge) { return kgen_bridge_shutdown(bridge); }
}
