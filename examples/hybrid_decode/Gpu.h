// A Level Zero GPU, with one immediate command list. An engine has all this already.
#pragma once

#include "kgen/bridge.h"

#include <level_zero/ze_api.h>

#include <stdexcept>
#include <string>
#include <vector>

struct NoGpu : std::runtime_error {
  using std::runtime_error::runtime_error;
};

inline void check(ze_result_t result) {
  if (result != ZE_RESULT_SUCCESS)
    throw std::runtime_error("Level Zero failed with " + std::to_string(result));
}

inline void check(kgen_status status) {
  if (status != KGEN_OK)
    throw std::runtime_error(kgen_last_error());
}

class Gpu {
public:
  struct Found {
    ze_driver_handle_t driver = nullptr;
    std::vector<ze_device_handle_t> devices;
  };

  /// The first driver's GPUs.
  static Found find() {
    Found found;
    uint32_t driverCount = 1, count = 0;
    if (zeInit(ZE_INIT_FLAG_GPU_ONLY) || zeDriverGet(&driverCount, &found.driver) ||
        driverCount == 0 || zeDeviceGet(found.driver, &count, nullptr) || count == 0)
      throw NoGpu("Level Zero finds no GPU; ZE_ENABLE_ALT_DRIVERS can name libkgen_sim.so");
    found.devices.resize(count);
    check(zeDeviceGet(found.driver, &count, found.devices.data()));
    return found;
  }

  explicit Gpu(size_t index = 0) {
    auto [driver, devices] = find();
    device = devices.at(index);
    ze_device_properties_t properties{};
    properties.stype = ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES;
    check(zeDeviceGetProperties(device, &properties));
    name = properties.name;

    ze_context_desc_t contextInfo{ZE_STRUCTURE_TYPE_CONTEXT_DESC, nullptr, 0};
    check(zeContextCreate(driver, &contextInfo, &context));
    ze_command_queue_desc_t listInfo{};
    listInfo.stype = ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC;
    listInfo.mode = ZE_COMMAND_QUEUE_MODE_ASYNCHRONOUS;
    check(zeCommandListCreateImmediate(context, device, &listInfo, &list));
    ze_event_pool_desc_t poolInfo{ZE_STRUCTURE_TYPE_EVENT_POOL_DESC, nullptr,
                                  ZE_EVENT_POOL_FLAG_HOST_VISIBLE, 1};
    check(zeEventPoolCreate(context, &poolInfo, 1, &device, &pool));
    ze_event_desc_t eventInfo{ZE_STRUCTURE_TYPE_EVENT_DESC, nullptr, 0, ZE_EVENT_SCOPE_FLAG_HOST,
                              ZE_EVENT_SCOPE_FLAG_HOST};
    check(zeEventCreate(pool, &eventInfo, &finished));
  }
  ~Gpu() {
    for (void *memory : allocations)
      zeMemFree(context, memory);
    zeCommandListDestroy(list);
    zeEventDestroy(finished);
    zeEventPoolDestroy(pool);
    zeContextDestroy(context);
  }
  Gpu(const Gpu &) = delete;
  Gpu &operator=(const Gpu &) = delete;

  template <class T>
  T *onDevice(size_t count) {
    ze_device_mem_alloc_desc_t info{ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC, nullptr, 0, 0};
    check(zeMemAllocDevice(context, &info, count * sizeof(T), 0, device,
                           &allocations.emplace_back()));
    return static_cast<T *>(allocations.back());
  }
  template <class T>
  T *pinned(size_t count) {
    ze_host_mem_alloc_desc_t info{ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC, nullptr, 0};
    check(zeMemAllocHost(context, &info, count * sizeof(T), 0, &allocations.emplace_back()));
    return static_cast<T *>(allocations.back());
  }

  /// The list is not in order: only a barrier orders a copy with later work.
  template <class T>
  void copy(T *to, const T *from, size_t count) const {
    check(zeCommandListAppendMemoryCopy(list, to, from, count * sizeof(T), nullptr, 0, nullptr));
  }
  void barrier() const { check(zeCommandListAppendBarrier(list, nullptr, 0, nullptr)); }
  void finish() const {
    check(zeCommandListAppendBarrier(list, finished, 0, nullptr));
    check(zeEventHostSynchronize(finished, UINT64_MAX));
    check(zeEventHostReset(finished));
  }

  bool simulated() const { return name.rfind("kgen simulator", 0) == 0; }

  std::string name;
  ze_device_handle_t device = nullptr;
  ze_context_handle_t context = nullptr;
  ze_command_list_handle_t list = nullptr;

private:
  ze_event_pool_handle_t pool = nullptr;
  ze_event_handle_t finished = nullptr;
  std::vector<void *> allocations;
};
