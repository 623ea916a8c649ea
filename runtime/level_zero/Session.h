// A command queue of our own, for work that is not the caller's.
#pragma once

#include "runtime/core/Device.h"
#include "runtime/level_zero/Driver.h"

#ifdef KGEN_HAS_LEVEL_ZERO

/// Calls a Level Zero function through `api`, and returns from the caller if it fails.
#define KGEN_ZE_TRY(api, function, ...)                                                            \
  KGEN_TRY(::kgen::runtime::checkLevelZero((api).function(__VA_ARGS__), #function))

namespace kgen::runtime {
inline namespace KGEN_ABI_NAMESPACE {

/// Handles that belong to the caller.
struct XpuContext {
  const LevelZero &api;
  ze_context_handle_t context;
  ze_device_handle_t device;
};

/// A regular command list, which is not in order, and a compute queue to run it.
class XpuSession {
public:
  explicit XpuSession(const XpuContext &given) : xpu(given) {}
  ~XpuSession() {
    if (list)
      xpu.api.zeCommandListDestroy(list);
    if (queue)
      xpu.api.zeCommandQueueDestroy(queue);
  }
  XpuSession(const XpuSession &) = delete;
  XpuSession &operator=(const XpuSession &) = delete;

  kgen_status open() {
    constexpr uint32_t mostGroups = 16;
    ze_command_queue_group_properties_t groups[mostGroups] = {};
    for (auto &group : groups)
      group.stype = ZE_STRUCTURE_TYPE_COMMAND_QUEUE_GROUP_PROPERTIES;
    uint32_t count = mostGroups, ordinal = 0;
    KGEN_ZE_TRY(xpu.api, zeDeviceGetCommandQueueGroupProperties, xpu.device, &count, groups);
    while (ordinal + 1 < count &&
           !(groups[ordinal].flags & ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE))
      ++ordinal;

    ze_command_queue_desc_t queueInfo = {};
    queueInfo.stype = ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC;
    queueInfo.ordinal = ordinal;
    queueInfo.mode = ZE_COMMAND_QUEUE_MODE_ASYNCHRONOUS;
    KGEN_ZE_TRY(xpu.api, zeCommandQueueCreate, xpu.context, xpu.device, &queueInfo, &queue);
    ze_command_list_desc_t listInfo = {ZE_STRUCTURE_TYPE_COMMAND_LIST_DESC, nullptr, ordinal, 0};
    KGEN_ZE_TRY(xpu.api, zeCommandListCreate, xpu.context, xpu.device, &listInfo, &list);
    return KGEN_OK;
  }

  /// Runs the closed list and waits for it.
  kgen_status execute() {
    KGEN_ZE_TRY(xpu.api, zeCommandQueueExecuteCommandLists, queue, 1, &list, nullptr);
    KGEN_ZE_TRY(xpu.api, zeCommandQueueSynchronize, queue, UINT64_MAX);
    return KGEN_OK;
  }

  /// Runs what was appended, waits for it, and empties the list.
  kgen_status finish() {
    KGEN_ZE_TRY(xpu.api, zeCommandListClose, list);
    KGEN_TRY(execute());
    KGEN_ZE_TRY(xpu.api, zeCommandListReset, list);
    return KGEN_OK;
  }

  const XpuContext xpu;
  ze_command_list_handle_t list = nullptr;

private:
  ze_command_queue_handle_t queue = nullptr;
};

inline namespace v2 {
/// Runs each plan of `candidate` on made-up inputs, and fails unless it agrees with `trusted`,
/// which is loaded on `device` and reads the same packed weights.
kgen_status checkAgreement(const XpuContext &xpu, Device &device, const kgen_kernel &kernel,
                           Module &candidate, Module &trusted);
} // namespace v2

} // namespace KGEN_ABI_NAMESPACE
} // namespace kgen::runtime
#endif
