// Calls that a queue's own runtime makes on the host: CUDA's host functions and SYCL's host tasks.
#pragma once

#include "runtime/bridge/Ring.h"
#include "runtime/cuda/Driver.h"

namespace kgen::runtime {
inline namespace KGEN_ABI_NAMESPACE {
namespace bridge {

/// CU_STREAM_PER_THREAD. It and the handles below it mean another stream in each context.
inline constexpr uintptr_t perThreadStream = 2;

inline kgen_status isRecording(const kgen_bridge_queue &queue, bool &recording) {
  int state = 0;
  kgen_status status = KGEN_OK;
  if (queue.kind == KGEN_BRIDGE_ADAPTED)
    status = queue.adapter->is_recording(queue.adapted, &state);
  else if (queue.kind == KGEN_BRIDGE_CUDA_STREAM)
    status =
        cuda() ? checkCuda(cuda()->cuStreamIsCapturing(queue.handle, &state), "cuStreamIsCapturing")
               : KGEN_ERROR_UNAVAILABLE;
  recording = state != 0;
  return status;
}

inline kgen_status enqueueHostCall(const kgen_bridge_queue &queue, void (*function)(void *),
                                   void *argument) {
  if (queue.kind == KGEN_BRIDGE_ADAPTED)
    return queue.adapter->host_task(queue.adapted, function, argument);
  return checkCuda(cuda()->cuLaunchHostFunc(queue.handle, function, argument), "cuLaunchHostFunc");
}

/// The context that a queue runs in, as far as it is known.
struct QueueContext {
  void *levelZero = nullptr;
  void *cuda = nullptr;
};

inline QueueContext contextOf(const kgen_bridge_queue &queue) {
  QueueContext context{queue.ze_context};
  if (queue.kind == KGEN_BRIDGE_CUDA_STREAM && cuda())
    cuda()->cuCtxGetCurrent(&context.cuda);
  return context;
}

/// After a fault, a runtime drops its host calls in silence, so whoever waits for them must ask.
/// The queue itself may be gone by then, but CUDA reports a fault on every stream of its context.
inline kgen_status health(const QueueContext &context) {
  if (context.levelZero)
    return levelZeroHealth(context.levelZero);
  if (!context.cuda)
    return KGEN_OK;
  const Cuda &cu = *cuda();
  CudaResult result = cu.cuCtxPushCurrent(context.cuda);
  if (result == 0) {
    int captureMode = cudaCaptureRelaxed;
    cu.cuThreadExchangeStreamCaptureMode(&captureMode);
    result = cu.cuStreamQuery(reinterpret_cast<void *>(perThreadStream));
    cu.cuThreadExchangeStreamCaptureMode(&captureMode);
    void *popped = nullptr;
    cu.cuCtxPopCurrent(&popped);
  }
  constexpr CudaResult notReady = 600, firstCaptureError = 900, lastCaptureError = 910;
  if (result == notReady || (result >= firstCaptureError && result <= lastCaptureError))
    return KGEN_OK;
  return checkCuda(result, "the CUDA stream") == KGEN_OK ? KGEN_OK : KGEN_ERROR_DEVICE_LOST;
}

} // namespace bridge
} // namespace KGEN_ABI_NAMESPACE
} // namespace kgen::runtime
