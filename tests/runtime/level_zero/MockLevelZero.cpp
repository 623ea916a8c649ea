#include "tests/runtime/level_zero/MockLevelZero.h"

#include <level_zero/ze_api.h>

#include <cstdlib>
#include <cstring>

MockLevelZero mockLevelZero;

struct _ze_module_handle_t {
  std::string code;
  bool hasLargeRegisters;
};
struct _ze_kernel_handle_t {
  ze_module_handle_t module;
  std::string name;
  uint32_t groupSize = 0;
  uint64_t slots[64] = {};
};
struct _ze_module_build_log_handle_t {};
struct _ze_command_queue_handle_t {};
struct _ze_command_list_handle_t {};

namespace {

constexpr ze_result_t success = ZE_RESULT_SUCCESS;

template <class T, class... Arguments>
ze_result_t create(T **handle, const Arguments &...arguments) {
  return *handle = new T{arguments...}, ++mockLevelZero.liveObjects, success;
}
template <class T>
ze_result_t destroy(T *handle) {
  return delete handle, --mockLevelZero.liveObjects, success;
}

} // namespace

ze_result_t zeDeviceGetProperties(ze_device_handle_t, ze_device_properties_t *properties) {
  properties->physicalEUSimdWidth = mockLevelZero.simdWidth;
  std::strcpy(properties->name, "Mock Arc");
  return success;
}
ze_result_t zeDeviceGetModuleProperties(ze_device_handle_t,
                                        ze_device_module_properties_t *properties) {
  struct DotProducts {
    uint32_t type;
    void *next;
    uint32_t flags;
  };
  auto *asked = static_cast<DotProducts *>(properties->pNext);
  if (asked && asked->type == 0x30013 && mockLevelZero.dotProductFlags)
    asked->flags = *mockLevelZero.dotProductFlags;
  return success;
}
ze_result_t zeDeviceGetCommandQueueGroupProperties(ze_device_handle_t, uint32_t *count,
                                                   ze_command_queue_group_properties_t *groups) {
  return *count = 1, groups->flags = ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE, success;
}

ze_result_t zeMemAllocHost(ze_context_handle_t, const ze_host_mem_alloc_desc_t *, size_t bytes,
                           size_t alignment, void **memory) {
  ++mockLevelZero.liveObjects;
  return posix_memalign(memory, alignment, bytes) ? ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY : success;
}
ze_result_t zeMemFree(ze_context_handle_t, void *memory) {
  return std::free(memory), --mockLevelZero.liveObjects, success;
}
ze_result_t zeMemGetAllocProperties(ze_context_handle_t, const void *,
                                    ze_memory_allocation_properties_t *properties,
                                    ze_device_handle_t *) {
  return properties->type = ZE_MEMORY_TYPE_DEVICE, success;
}

ze_result_t zeModuleCreate(ze_context_handle_t, ze_device_handle_t, const ze_module_desc_t *info,
                           ze_module_handle_t *module, ze_module_build_log_handle_t *log) {
  std::string code(reinterpret_cast<const char *>(info->pInputModule), info->inputSize);
  mockLevelZero.builds.push_back((info->format == ZE_MODULE_FORMAT_NATIVE ? "native:" : "spirv:") +
                                 code);
  mockLevelZero.buildOptions = info->pBuildFlags;
  create(log);
  bool large = std::strstr(info->pBuildFlags, " -ze-opt-large-register-file") != nullptr;
  if (mockLevelZero.refusedCode.contains(code) || (large && mockLevelZero.refusesLargeRegisters))
    return ZE_RESULT_ERROR_MODULE_BUILD_FAILURE;
  return create(module, code, large);
}
ze_result_t zeModuleDestroy(ze_module_handle_t module) { return destroy(module); }
ze_result_t zeModuleBuildLogGetString(ze_module_build_log_handle_t, size_t *size, char *text) {
  constexpr char log[] = "undefined builtin";
  if (text)
    std::memcpy(text, log, *size);
  return *size = sizeof log, success;
}
ze_result_t zeModuleBuildLogDestroy(ze_module_build_log_handle_t log) { return destroy(log); }

ze_result_t zeKernelCreate(ze_module_handle_t module, const ze_kernel_desc_t *info,
                           ze_kernel_handle_t *kernel) {
  return create(kernel, module, info->pKernelName);
}
ze_result_t zeKernelDestroy(ze_kernel_handle_t kernel) { return destroy(kernel); }
ze_result_t zeKernelGetProperties(ze_kernel_handle_t kernel, ze_kernel_properties_t *properties) {
  bool spills =
      mockLevelZero.spillingEntries.contains(kernel->name) && !kernel->module->hasLargeRegisters;
  return properties->spillMemSize = spills ? 64 : 0, success;
}
ze_result_t zeKernelSetGroupSize(ze_kernel_handle_t kernel, uint32_t x, uint32_t y, uint32_t z) {
  return kernel->groupSize = x * y * z, success;
}
ze_result_t zeKernelSetArgumentValue(ze_kernel_handle_t kernel, uint32_t index, size_t size,
                                     const void *value) {
  const uint64_t null = 0;
  return std::memcpy(&kernel->slots[index], value ? value : &null, size), success;
}

ze_result_t zeCommandQueueCreate(ze_context_handle_t, ze_device_handle_t,
                                 const ze_command_queue_desc_t *,
                                 ze_command_queue_handle_t *queue) {
  return create(queue);
}
ze_result_t zeCommandQueueDestroy(ze_command_queue_handle_t queue) { return destroy(queue); }
ze_result_t zeCommandQueueExecuteCommandLists(ze_command_queue_handle_t, uint32_t,
                                              ze_command_list_handle_t *, ze_fence_handle_t) {
  return success;
}
ze_result_t zeCommandQueueSynchronize(ze_command_queue_handle_t, uint64_t) { return success; }
ze_result_t zeCommandListCreate(ze_context_handle_t, ze_device_handle_t,
                                const ze_command_list_desc_t *, ze_command_list_handle_t *list) {
  return create(list);
}
ze_result_t zeCommandListDestroy(ze_command_list_handle_t list) { return destroy(list); }
ze_result_t zeCommandListClose(ze_command_list_handle_t) { return success; }
ze_result_t zeCommandListReset(ze_command_list_handle_t) { return success; }

ze_result_t zeCommandListAppendLaunchKernel(ze_command_list_handle_t, ze_kernel_handle_t kernel,
                                            const ze_group_count_t *grid, ze_event_handle_t,
                                            uint32_t, ze_event_handle_t *) {
  uint32_t groups = grid->groupCountX * grid->groupCountY * grid->groupCountZ;
  if (mockLevelZero.recordsCommands) {
    mockLevelZero.commands.push_back(kernel->name + " " + std::to_string(groups) + "x" +
                                     std::to_string(kernel->groupSize));
    mockLevelZero.launchedWithLargeRegisters = kernel->module->hasLargeRegisters;
  }
  if (mockLevelZero.execute)
    mockLevelZero.execute(kernel->module->code, kernel->name, groups, kernel->slots);
  return success;
}
ze_result_t zeCommandListAppendBarrier(ze_command_list_handle_t, ze_event_handle_t, uint32_t,
                                       ze_event_handle_t *) {
  if (mockLevelZero.recordsCommands)
    mockLevelZero.commands.emplace_back("barrier");
  return success;
}
