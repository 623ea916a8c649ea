// Where a queue runs, and whether that is still alive.
#pragma once

#include "runtime/cuda/Driver.h"
#include "runtime/include/kgen/bridge.h"
#include "runtime/level_zero/Driver.h"

#include <chrono>

namespace kgen::runtime {
inline namespace KGEN_ABI_NAMESPACE {
namespace bridge {

/// CU_STREAM_PER_THREAD. It and the handles below it mean another stream in each context.
inline constexpr uintptr_t perThreadStream = 2;

/// Asking Intel's driver costs a system call for each of the GPU's engines.
inline constexpr std::chrono::milliseconds healthCheckPeriod(100);

inline bool isAdapted(const kgen_bridge_queue &queue) {
  return queue.kind == KGEN_BRIDGE_ADAPTED || queue.kind == KGEN_BRIDGE_ADAPTED_LEVEL_ZERO;
}

/// Null for any other kind of queue.
inline const kgen_bridge_level_zero_adapter *levelZeroAdapter(const kgen_bridge_queue &queue) {
  return queue.kind == KGEN_BRIDGE_ADAPTED_LEVEL_ZERO
             ? reinterpret_cast<const kgen_bridge_level_zero_adapter *>(queue.adapter)
             : nullptr;
}

/// Each is null if it is not known.
struct QueueContext {
  void *levelZero = nullptr;
  void *levelZeroDevice = nullptr;
  void *cuda = nullptr;
};

inline kgen_status findContext(const kgen_bridge_queue &queue, QueueContext &context) {
  context.levelZero = queue.ze_context;
  if (queue.kind == KGEN_BRIDGE_CUDA_STREAM && cuda())
    cuda()->cuCtxGetCurrent(&context.cuda);
  const kgen_bridge_level_zero_adapter *adapter = levelZeroAdapter(queue);
  return adapter ? adapter->device(queue.adapted, &context.levelZeroDevice) : KGEN_OK;
}

/// Intel's driver reports a hang for the device, but not for its context or a query of an event.
inline kgen_status levelZeroHealth([[maybe_unused]] const QueueContext &context) {
#ifdef KGEN_HAS_LEVEL_ZERO
  if (const LevelZero *ze = levelZero()) {
    if (auto *device = static_cast<ze_device_handle_t>(context.levelZeroDevice))
      return checkLevelZero(ze->zeDeviceGetStatus(device), "zeDeviceGetStatus");
    return checkLevelZero(
        ze->zeContextGetStatus(static_cast<ze_context_handle_t>(context.levelZero)),
        "zeContextGetStatus");
  }
#endif
  return KGEN_OK;
}

/// After a fault, a runtime drops its host calls in silence, so whoever waits for them must ask.
/// The queue itself may be gone by then, but CUDA reports a fault on every stream of its context.
inline kgen_status health(const QueueContext &context) {
  if (context.levelZero)
    return levelZeroHealth(context);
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
