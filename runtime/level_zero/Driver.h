// The Level Zero loader, opened at run time.
#pragma once

#include "runtime/include/kgen/status.h"

#if !defined(KGEN_NO_XPU) && __has_include(<level_zero/ze_api.h>)
#define KGEN_HAS_LEVEL_ZERO 1
#include <level_zero/ze_api.h>

// Every loader since spec 1.0 has these.
#define KGEN_LEVEL_ZERO_FUNCTIONS(X)                                                               \
  X(zeInit)                                                                                        \
  X(zeDriverGet)                                                                                   \
  X(zeDeviceGet)                                                                                   \
  X(zeDeviceGetProperties)                                                                         \
  X(zeDeviceGetModuleProperties)                                                                   \
  X(zeDeviceGetStatus)                                                                             \
  X(zeDeviceGetCommandQueueGroupProperties)                                                        \
  X(zeContextCreate)                                                                               \
  X(zeContextDestroy)                                                                              \
  X(zeContextGetStatus)                                                                            \
  X(zeMemAllocDevice)                                                                              \
  X(zeMemAllocHost)                                                                                \
  X(zeMemFree)                                                                                     \
  X(zeMemGetAllocProperties)                                                                       \
  X(zeModuleCreate)                                                                                \
  X(zeModuleDestroy)                                                                               \
  X(zeModuleBuildLogGetString)                                                                     \
  X(zeModuleBuildLogDestroy)                                                                       \
  X(zeKernelCreate)                                                                                \
  X(zeKernelDestroy)                                                                               \
  X(zeKernelGetProperties)                                                                         \
  X(zeKernelSetGroupSize)                                                                          \
  X(zeKernelSetArgumentValue)                                                                      \
  X(zeCommandQueueCreate)                                                                          \
  X(zeCommandQueueDestroy)                                                                         \
  X(zeCommandQueueExecuteCommandLists)                                                             \
  X(zeCommandQueueSynchronize)                                                                     \
  X(zeCommandListCreate)                                                                           \
  X(zeCommandListClose)                                                                            \
  X(zeCommandListReset)                                                                            \
  X(zeCommandListDestroy)                                                                          \
  X(zeCommandListAppendLaunchKernel)                                                               \
  X(zeCommandListAppendMemoryCopy)                                                                 \
  X(zeCommandListAppendBarrier)                                                                    \
  X(zeCommandListAppendWaitOnEvents)                                                               \
  X(zeCommandListAppendSignalEvent)                                                                \
  X(zeCommandListAppendEventReset)                                                                 \
  X(zeEventPoolCreate)                                                                             \
  X(zeEventPoolDestroy)                                                                            \
  X(zeEventCreate)                                                                                 \
  X(zeEventDestroy)                                                                                \
  X(zeEventHostSignal)                                                                             \
  X(zeEventHostReset)                                                                              \
  X(zeEventHostSynchronize)                                                                        \
  X(zeEventQueryStatus)

namespace kgen::runtime {
inline namespace KGEN_ABI_NAMESPACE {

struct LevelZero {
// NOLINTNEXTLINE(bugprone-macro-parentheses): a declarator
#define KGEN_MEMBER(name) decltype(&::name) name;
  KGEN_LEVEL_ZERO_FUNCTIONS(KGEN_MEMBER)
#undef KGEN_MEMBER
};

/// The loader that the process already has, or else the system's. On failure, null and a message.
const LevelZero *levelZero();

/// KGEN_OK, or a failure whose message names `call` and the result.
kgen_status checkLevelZero(ze_result_t result, const char *call);

} // namespace KGEN_ABI_NAMESPACE
} // namespace kgen::runtime
#endif
