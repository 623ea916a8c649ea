// The Level Zero objects that an engine already has: a device, a context, a queue and memory.
// Nothing here is kgen's.
#pragma once

#include <level_zero/ze_api.h>

#include <cstdio>
#include <stdexcept>
#include <string>
#include <vector>

#define ZE(call) checkZe(call, #call)

inline void checkZe(ze_result_t result, const char *call) {
  if (result == ZE_RESULT_SUCCESS)
    return;
  char code[16];
  std::snprintf(code, sizeof code, "0x%x", static_cast<unsigned>(result));
  throw std::runtime_error(std::string(call) + " failed with " + code);
}

class Gpu {
public:
  static bool exists() {
    uint32_t drivers = 0;
    return zeInit(ZE_INIT_FLAG_GPU_ONLY) == ZE_RESULT_SUCCESS &&
           zeDriverGet(&drivers, nullptr) == ZE_RESULT_SUCCESS && drivers > 0;
  }

  /// The first device of the first driver.
  Gpu() {
    if (!exists())
      throw std::runtime_error("Level Zero finds no GPU");
    uint32_t one = 1;
    ZE(zeDriverGet(&one, &driver));
    ZE(zeDeviceGet(driver, &one, &device));
    ze_context_desc_t contextInfo = {ZE_STRUCTURE_TYPE_CONTEXT_DESC, nullptr, 0};
    ZE(zeContextCreate(driver, &contextInfo, &context));
    ze_command_queue_desc_t queueInfo = {};
    queueInfo.stype = ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC;
    ZE(zeCommandQueueCreate(context, device, &queueInfo, &queue));
    ze_command_list_desc_t listInfo = {ZE_STRUCTURE_TYPE_COMMAND_LIST_DESC, nullptr, 0, 0};
    ZE(zeCommandListCreate(context, device, &listInfo, &list));
  }
  Gpu(const Gpu &) = delete;
  Gpu &operator=(const Gpu &) = delete;

  ~Gpu() {
    zeCommandListDestroy(list);
    zeCommandQueueDestroy(queue);
    for (void *memory : allocations)
      zeMemFree(context, memory);
    zeContextDestroy(context);
  }

  std::string name() const {
    ze_device_properties_t properties = {};
    properties.stype = ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES;
    ZE(zeDeviceGetProperties(device, &properties));
    return properties.name;
  }

  /// Device memory that lasts as long as this object.
  template <class T = char>
  T *allocate(size_t count) {
    ze_device_mem_alloc_desc_t info = {ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC, nullptr, 0, 0};
    void *memory = nullptr;
    if (count != 0) {
      ZE(zeMemAllocDevice(context, &info, count * sizeof(T), 64, device, &memory));
      allocations.push_back(memory);
    }
    return static_cast<T *>(memory);
  }

  template <class T>
  T *upload(const std::vector<T> &values) {
    T *memory = allocate<T>(values.size());
    copy(memory, values.data(), values.size() * sizeof(T));
    return memory;
  }

  template <class T>
  void download(std::vector<T> &values, const void *memory) {
    copy(values.data(), memory, values.size() * sizeof(T));
  }

  void copy(void *to, const void *from, size_t bytes) {
    ZE(zeCommandListAppendMemoryCopy(list, to, from, bytes, nullptr, 0, nullptr));
    finish();
  }

  /// Runs what has been appended to the list, and waits for it.
  void finish() {
    ZE(zeCommandListClose(list));
    ZE(zeCommandQueueExecuteCommandLists(queue, 1, &list, nullptr));
    ZE(zeCommandQueueSynchronize(queue, UINT64_MAX));
    ZE(zeCommandListReset(list));
  }

  ze_driver_handle_t driver = nullptr;
  ze_device_handle_t device = nullptr;
  ze_context_handle_t context = nullptr;
  ze_command_list_handle_t list = nullptr;

private:
  ze_command_queue_handle_t queue = nullptr;
  std::vector<void *> allocations;
};
