// Calls that a queue's own runtime makes on the host: SYCL's host tasks, and the host functions of
// CUDA and Level Zero. A host function may not call its driver.
#pragma once

#include "runtime/bridge/ListCapture.h"
#include "runtime/bridge/QueueContext.h"

namespace kgen::runtime {
inline namespace KGEN_ABI_NAMESPACE {
namespace bridge {

inline kgen_status isRecording(const kgen_bridge_queue &queue, bool &recording) {
  int state = 0;
  kgen_status status = KGEN_OK;
  if (isAdapted(queue))
    status = queue.adapter->is_recording(queue.adapted, &state);
  else if (queue.kind == KGEN_BRIDGE_COMMAND_LIST)
    state = ListCapture(queue.handle).active();
  else if (queue.kind == KGEN_BRIDGE_CUDA_STREAM)
    status =
        cuda() ? checkCuda(cuda()->cuStreamIsCapturing(queue.handle, &state), "cuStreamIsCapturing")
               : KGEN_ERROR_UNAVAILABLE;
  recording = state != 0;
  return status;
}

inline kgen_status enqueueHostCall(const kgen_bridge_queue &queue, bool recording,
                                   void (*function)(void *), void *argument) {
  if (queue.kind == KGEN_BRIDGE_CUDA_STREAM)
    return checkCuda(cuda()->cuLaunchHostFunc(queue.handle, function, argument),
                     "cuLaunchHostFunc");
  if (queue.kind == KGEN_BRIDGE_COMMAND_LIST)
    return ListCapture(queue.handle).appendHostFunction(function, argument, /*inOrder=*/false);

  // SYCL either records a graph itself, or leaves that to the driver.
  void *list = nullptr;
  if (const kgen_bridge_level_zero_adapter *adapter = levelZeroAdapter(queue); adapter && recording)
    if (kgen_status status = adapter->command_list(queue.adapted, &list))
      return status;
  if (ListCapture capture(list); capture.active())
    return capture.appendHostFunction(function, argument, /*inOrder=*/true);
  return queue.adapter->host_task(queue.adapted, function, argument);
}

} // namespace bridge
} // namespace KGEN_ABI_NAMESPACE
} // namespace kgen::runtime
