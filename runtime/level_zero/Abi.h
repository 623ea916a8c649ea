// The part of Level Zero's ABI that the runtime uses. It is stable, so Intel's headers are not
// needed, and PyTorch's SYCL wheels have none. Names are the specification's, so that it documents
// them. tests/runtime/level_zero/DriverAbi.cpp compares everything here with those headers.
#pragma once

#include "runtime/include/kgen/status.h"

// X(name, value), for ZE_RESULT_ERROR_name
#define KGEN_LEVEL_ZERO_ERRORS(X)                                                                  \
  X(DEVICE_LOST, 0x70000001)                                                                       \
  X(OUT_OF_HOST_MEMORY, 0x70000002)                                                                \
  X(OUT_OF_DEVICE_MEMORY, 0x70000003)                                                              \
  X(MODULE_BUILD_FAILURE, 0x70000004)                                                              \
  X(UNINITIALIZED, 0x78000001)                                                                     \
  X(UNSUPPORTED_FEATURE, 0x78000003)                                                               \
  X(INVALID_ARGUMENT, 0x78000004)                                                                  \
  X(INVALID_NULL_HANDLE, 0x78000005)                                                               \
  X(HANDLE_OBJECT_IN_USE, 0x78000006)                                                              \
  X(INVALID_NULL_POINTER, 0x78000007)                                                              \
  X(UNSUPPORTED_SIZE, 0x78000009)                                                                  \
  X(INVALID_NATIVE_BINARY, 0x7800000f)                                                             \
  X(INVALID_KERNEL_NAME, 0x78000011)                                                               \
  X(INVALID_GROUP_SIZE_DIMENSION, 0x78000013)                                                      \
  X(INVALID_KERNEL_ARGUMENT_SIZE, 0x78000016)

// X(name, value)
#define KGEN_LEVEL_ZERO_CONSTANTS(X)                                                               \
  X(ZE_RESULT_SUCCESS, 0)                                                                          \
  X(ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE, 1)                                               \
  X(ZE_COMMAND_QUEUE_MODE_ASYNCHRONOUS, 2)                                                         \
  X(ZE_DEVICE_PROPERTY_FLAG_INTEGRATED, 1)                                                         \
  X(ZE_DEVICE_TYPE_GPU, 1)                                                                         \
  X(ZE_EVENT_POOL_FLAG_HOST_VISIBLE, 1)                                                            \
  X(ZE_EVENT_SCOPE_FLAG_HOST, 4)                                                                   \
  X(ZE_INIT_FLAG_GPU_ONLY, 1)                                                                      \
  X(ZE_MEMORY_TYPE_UNKNOWN, 0)                                                                     \
  X(ZE_MODULE_FORMAT_IL_SPIRV, 0)                                                                  \
  X(ZE_MODULE_FORMAT_NATIVE, 1)                                                                    \
  X(ZE_RELAXED_ALLOCATION_LIMITS_EXP_FLAG_MAX_SIZE, 1)                                             \
  X(ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES, 0x3)                                                      \
  X(ZE_STRUCTURE_TYPE_DEVICE_MODULE_PROPERTIES, 0x5)                                               \
  X(ZE_STRUCTURE_TYPE_COMMAND_QUEUE_GROUP_PROPERTIES, 0x6)                                         \
  X(ZE_STRUCTURE_TYPE_CONTEXT_DESC, 0xd)                                                           \
  X(ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC, 0xe)                                                     \
  X(ZE_STRUCTURE_TYPE_COMMAND_LIST_DESC, 0xf)                                                      \
  X(ZE_STRUCTURE_TYPE_EVENT_POOL_DESC, 0x10)                                                       \
  X(ZE_STRUCTURE_TYPE_EVENT_DESC, 0x11)                                                            \
  X(ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC, 0x15)                                                 \
  X(ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC, 0x16)                                                   \
  X(ZE_STRUCTURE_TYPE_MEMORY_ALLOCATION_PROPERTIES, 0x17)                                          \
  X(ZE_STRUCTURE_TYPE_MODULE_DESC, 0x1b)                                                           \
  X(ZE_STRUCTURE_TYPE_KERNEL_DESC, 0x1d)                                                           \
  X(ZE_STRUCTURE_TYPE_KERNEL_PROPERTIES, 0x1e)                                                     \
  X(ZE_STRUCTURE_TYPE_RELAXED_ALLOCATION_LIMITS_EXP_DESC, 0x20001)                                 \
  X(ZEL_HANDLE_COMMAND_LIST, 4)

// Since spec 1.17.
#define KGEN_LEVEL_ZERO_NEWER_CONSTANTS(X)                                                         \
  X(ZE_RESULT_QUERY_TRUE, 0x78000022)                                                              \
  X(ZE_RESULT_QUERY_FALSE, 0x78000023)

// X(name), for ze_name_handle_t
// clang-format off
#define KGEN_LEVEL_ZERO_HANDLES(X)                                                                 \
  X(driver) X(device) X(context) X(command_queue) X(command_list) X(fence) X(event_pool) X(event)  \
  X(module) X(module_build_log) X(kernel)
// clang-format on

// X(name, parameters...). Every loader since spec 1.0 has these.
#define KGEN_LEVEL_ZERO_FUNCTIONS(X)                                                               \
  X(zeInit, uint32_t)                                                                              \
  X(zeDriverGet, uint32_t *, ze_driver_handle_t *)                                                 \
  X(zeDriverGetExtensionFunctionAddress, ze_driver_handle_t, const char *, void **)                \
  X(zeDeviceGet, ze_driver_handle_t, uint32_t *, ze_device_handle_t *)                             \
  X(zeDeviceGetProperties, ze_device_handle_t, ze_device_properties_t *)                           \
  X(zeDeviceGetModuleProperties, ze_device_handle_t, ze_device_module_properties_t *)              \
  X(zeDeviceGetStatus, ze_device_handle_t)                                                         \
  X(zeDeviceGetCommandQueueGroupProperties, ze_device_handle_t, uint32_t *,                        \
    ze_command_queue_group_properties_t *)                                                         \
  X(zeContextCreate, ze_driver_handle_t, const ze_context_desc_t *, ze_context_handle_t *)         \
  X(zeContextDestroy, ze_context_handle_t)                                                         \
  X(zeContextGetStatus, ze_context_handle_t)                                                       \
  X(zeMemAllocDevice, ze_context_handle_t, const ze_device_mem_alloc_desc_t *, size_t, size_t,     \
    ze_device_handle_t, void **)                                                                   \
  X(zeMemAllocHost, ze_context_handle_t, const ze_host_mem_alloc_desc_t *, size_t, size_t,         \
    void **)                                                                                       \
  X(zeMemFree, ze_context_handle_t, void *)                                                        \
  X(zeMemGetAllocProperties, ze_context_handle_t, const void *,                                    \
    ze_memory_allocation_properties_t *, ze_device_handle_t *)                                     \
  X(zeModuleCreate, ze_context_handle_t, ze_device_handle_t, const ze_module_desc_t *,             \
    ze_module_handle_t *, ze_module_build_log_handle_t *)                                          \
  X(zeModuleDestroy, ze_module_handle_t)                                                           \
  X(zeModuleBuildLogGetString, ze_module_build_log_handle_t, size_t *, char *)                     \
  X(zeModuleBuildLogDestroy, ze_module_build_log_handle_t)                                         \
  X(zeKernelCreate, ze_module_handle_t, const ze_kernel_desc_t *, ze_kernel_handle_t *)            \
  X(zeKernelDestroy, ze_kernel_handle_t)                                                           \
  X(zeKernelGetProperties, ze_kernel_handle_t, ze_kernel_properties_t *)                           \
  X(zeKernelSetGroupSize, ze_kernel_handle_t, uint32_t, uint32_t, uint32_t)                        \
  X(zeKernelSetArgumentValue, ze_kernel_handle_t, uint32_t, size_t, const void *)                  \
  X(zeCommandQueueCreate, ze_context_handle_t, ze_device_handle_t,                                 \
    const ze_command_queue_desc_t *, ze_command_queue_handle_t *)                                  \
  X(zeCommandQueueDestroy, ze_command_queue_handle_t)                                              \
  X(zeCommandQueueExecuteCommandLists, ze_command_queue_handle_t, uint32_t,                        \
    ze_command_list_handle_t *, ze_fence_handle_t)                                                 \
  X(zeCommandQueueSynchronize, ze_command_queue_handle_t, uint64_t)                                \
  X(zeCommandListCreate, ze_context_handle_t, ze_device_handle_t, const ze_command_list_desc_t *,  \
    ze_command_list_handle_t *)                                                                    \
  X(zeCommandListClose, ze_command_list_handle_t)                                                  \
  X(zeCommandListReset, ze_command_list_handle_t)                                                  \
  X(zeCommandListDestroy, ze_command_list_handle_t)                                                \
  X(zeCommandListAppendLaunchKernel, ze_command_list_handle_t, ze_kernel_handle_t,                 \
    const ze_group_count_t *, ze_event_handle_t, uint32_t, ze_event_handle_t *)                    \
  X(zeCommandListAppendMemoryCopy, ze_command_list_handle_t, void *, const void *, size_t,         \
    ze_event_handle_t, uint32_t, ze_event_handle_t *)                                              \
  X(zeCommandListAppendBarrier, ze_command_list_handle_t, ze_event_handle_t, uint32_t,             \
    ze_event_handle_t *)                                                                           \
  X(zeCommandListAppendWaitOnEvents, ze_command_list_handle_t, uint32_t, ze_event_handle_t *)      \
  X(zeCommandListAppendSignalEvent, ze_command_list_handle_t, ze_event_handle_t)                   \
  X(zeCommandListAppendEventReset, ze_command_list_handle_t, ze_event_handle_t)                    \
  X(zeEventPoolCreate, ze_context_handle_t, const ze_event_pool_desc_t *, uint32_t,                \
    ze_device_handle_t *, ze_event_pool_handle_t *)                                                \
  X(zeEventPoolDestroy, ze_event_pool_handle_t)                                                    \
  X(zeEventCreate, ze_event_pool_handle_t, const ze_event_desc_t *, ze_event_handle_t *)           \
  X(zeEventDestroy, ze_event_handle_t)                                                             \
  X(zeEventHostSignal, ze_event_handle_t)                                                          \
  X(zeEventHostReset, ze_event_handle_t)                                                           \
  X(zeEventHostSynchronize, ze_event_handle_t, uint64_t)                                           \
  X(zeEventQueryStatus, ze_event_handle_t)

// Null where the loader is too old.
#define KGEN_LEVEL_ZERO_NEWER_FUNCTIONS(X)                                                         \
  X(zelLoaderTranslateHandle, uint32_t, void *, void **)                                           \
  X(zeCommandListGetDeviceHandle, ze_command_list_handle_t, ze_device_handle_t *)                  \
  X(zeCommandListIsGraphCaptureEnabledExt, ze_command_list_handle_t)                               \
  X(zeCommandListAppendHostFunction, ze_command_list_handle_t, void (*)(void *), void *,           \
    const void *, ze_event_handle_t, uint32_t, ze_event_handle_t *)

namespace kgen::runtime {
inline namespace KGEN_ABI_NAMESPACE {
inline namespace level_zero {

using ze_result_t = uint32_t;

#define KGEN_ERROR(name, value) inline constexpr ze_result_t ZE_RESULT_ERROR_##name = value;
KGEN_LEVEL_ZERO_ERRORS(KGEN_ERROR)
#undef KGEN_ERROR

#define KGEN_CONSTANT(name, value) inline constexpr uint32_t name = value;
KGEN_LEVEL_ZERO_CONSTANTS(KGEN_CONSTANT)
KGEN_LEVEL_ZERO_NEWER_CONSTANTS(KGEN_CONSTANT)
#undef KGEN_CONSTANT

#define KGEN_HANDLE(name) using ze_##name##_handle_t = struct opaque_##name *;
KGEN_LEVEL_ZERO_HANDLES(KGEN_HANDLE)
#undef KGEN_HANDLE

// ---- What the driver fills in. Fields that the runtime does not read are `unused`. ----

struct ze_device_properties_t {
  uint32_t stype;
  void *pNext;
  uint32_t type, vendorId, deviceId, flags, unused1, coreClockRate;
  uint64_t maxMemAllocSize;
  uint32_t unused2[2], numThreadsPerEU, physicalEUSimdWidth;
  uint32_t numEUsPerSubslice, numSubslicesPerSlice, numSlices;
  uint64_t unused3[4];
  char name[256];
};

struct ze_device_module_properties_t {
  uint32_t stype;
  void *pNext;
  uint32_t unused[11];
};

struct ze_command_queue_group_properties_t {
  uint32_t stype;
  void *pNext;
  uint32_t flags;
  uint64_t unused[2];
};

struct ze_memory_allocation_properties_t {
  uint32_t stype;
  void *pNext;
  uint32_t type;
  uint64_t unused[2];
};

struct ze_kernel_properties_t {
  uint32_t stype;
  void *pNext;
  uint32_t unused1[10], spillMemSize, unused2[8];
};

// ---- What the driver reads ----

struct ze_context_desc_t {
  uint32_t stype;
  const void *pNext;
  uint32_t flags;
};
using ze_host_mem_alloc_desc_t = ze_context_desc_t;
using ze_relaxed_allocation_limits_exp_desc_t = ze_context_desc_t;

struct ze_device_mem_alloc_desc_t {
  uint32_t stype;
  const void *pNext;
  uint32_t flags, ordinal;
};

struct ze_command_queue_desc_t {
  uint32_t stype;
  const void *pNext;
  uint32_t ordinal, index, flags, mode, priority;
};

struct ze_command_list_desc_t {
  uint32_t stype;
  const void *pNext;
  uint32_t commandQueueGroupOrdinal, flags;
};

struct ze_event_pool_desc_t {
  uint32_t stype;
  const void *pNext;
  uint32_t flags, count;
};

struct ze_event_desc_t {
  uint32_t stype;
  const void *pNext;
  uint32_t index, signal, wait;
};

struct ze_module_desc_t {
  uint32_t stype;
  const void *pNext;
  uint32_t format;
  size_t inputSize;
  const uint8_t *pInputModule;
  const char *pBuildFlags;
  const void *pConstants;
};

struct ze_kernel_desc_t {
  uint32_t stype;
  const void *pNext;
  uint32_t flags;
  const char *pKernelName;
};

struct ze_group_count_t {
  uint32_t groupCountX, groupCountY, groupCountZ;
};

} // namespace level_zero
} // namespace KGEN_ABI_NAMESPACE
} // namespace kgen::runtime
