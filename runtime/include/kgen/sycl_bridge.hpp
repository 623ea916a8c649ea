// The stream bridge on an in-order SYCL queue:
//   kgen_bridge_submit(bridge, kgen::bridgeQueue(queue), task, user);
#ifndef KGEN_SYCL_BRIDGE_HPP
#define KGEN_SYCL_BRIDGE_HPP

#include "bridge.h"
#include "sycl_common.hpp"

#include <functional>
#include <variant>

namespace kgen {
inline namespace KGEN_ABI_NAMESPACE {
namespace sycl_detail {

inline sycl::queue &queueAt(void *queue) { return *static_cast<sycl::queue *>(queue); }

inline kgen_status isRecording(void *queue, int *recording) {
  if (!queueAt(queue).is_in_order())
    return kgen_fail(KGEN_ERROR_ARGUMENT, "the bridge needs an in-order SYCL queue");
  *recording = 0;
#ifdef SYCL_EXT_ONEAPI_GRAPH
  *recording = queueAt(queue).ext_oneapi_get_state() ==
               sycl::ext::oneapi::experimental::queue_state::recording;
#endif
  return KGEN_OK;
}

inline kgen_status hostTask(void *queue, void (*function)(void *), void *argument) {
  return guarded("a host task", [&] {
    queueAt(queue).submit(
        [&](sycl::handler &handler) { handler.host_task([=] { function(argument); }); });
    return KGEN_OK;
  });
}

inline kgen_status barrier(void *queue, void *gate, void **marker) {
  return guarded("a barrier", [&] {
    if (!*marker)
      *marker = new sycl::event;
    sycl::event &passed = *static_cast<sycl::event *>(*marker);
    if (!gate) {
      passed = queueAt(queue).ext_oneapi_submit_barrier();
      return KGEN_OK;
    }
    passed = queueAt(queue).ext_oneapi_submit_barrier({sycl::make_event<levelZero>(
        {static_cast<ze_event_handle_t>(gate), keep}, queueAt(queue).get_context())});
    // A queue that batches its commands sends them off when asked about one. Otherwise the work
    // before this barrier would start only after the drain, and not beside it.
    passed.get_info<sycl::info::event::command_execution_status>();
    return KGEN_OK;
  });
}

inline kgen_status hasPassed(void *marker, int *passed) {
  return guarded("an event's query", [&] {
    using Status = sycl::info::event::command_execution_status;
    *passed = static_cast<sycl::event *>(marker)->get_info<Status>() ==
              sycl::info::event_command_status::complete;
    return KGEN_OK;
  });
}

inline void freeMarker(void *marker) { delete static_cast<sycl::event *>(marker); }

inline constexpr kgen_bridge_adapter bridgeAdapter = {isRecording, hostTask, barrier, hasPassed,
                                                      freeMarker};

inline kgen_status nativeDevice(void *queue, void **device) {
  return guarded("finding the queue's device", [&] {
    *device = sycl::get_native<levelZero>(queueAt(queue).get_device());
    return KGEN_OK;
  });
}

inline kgen_status nativeList(void *queue, void **list) {
  return guarded("finding the queue's command list", [&] {
    auto native = sycl::get_native<levelZero>(queueAt(queue));
    const auto *immediate = std::get_if<ze_command_list_handle_t>(&native);
    *list = immediate ? *immediate : nullptr;
    return KGEN_OK;
  });
}

inline constexpr kgen_bridge_level_zero_adapter levelZeroBridgeAdapter = {bridgeAdapter,
                                                                          nativeDevice, nativeList};

} // namespace sycl_detail

/// Valid as long as `queue` is. Copies of a queue name the same one.
inline kgen_bridge_queue bridgeQueue(sycl::queue &queue) {
  // The hash is the address of what the copies share.
  void *identity = reinterpret_cast<void *>(std::hash<sycl::queue>()(queue));
  if (queue.get_backend() != sycl_detail::levelZero)
    return {KGEN_BRIDGE_ADAPTED, identity, nullptr, &sycl_detail::bridgeAdapter, &queue};
  return {KGEN_BRIDGE_ADAPTED_LEVEL_ZERO, identity,
          sycl::get_native<sycl_detail::levelZero>(queue.get_context()),
          &sycl_detail::levelZeroBridgeAdapter.base, &queue};
}

} // namespace KGEN_ABI_NAMESPACE
} // namespace kgen
#endif
