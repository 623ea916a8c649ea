// The simulator's device behind the real Level Zero loader, as an application sees it.
#pragma once

#include <doctest/doctest.h>
#include <level_zero/ze_api.h>

#include <cstdio>
#include <cstdlib>
#include <functional>
#include <vector>

#define ZE_OK(call) REQUIRE((call) == ZE_RESULT_SUCCESS)

namespace kgen::test {

template <class Description>
Description described(ze_structure_type_t type) {
  Description description{};
  description.stype = type;
  return description;
}

/// Releases what it made, latest first.
class SimulatedGpu {
public:
  SimulatedGpu() {
    if (zeInit(0) != ZE_RESULT_SUCCESS) {
      std::puts("skipped: the simulator cannot start");
      std::exit(77);
    }
    uint32_t count = 1;
    ZE_OK(zeDriverGet(&count, &driver));
    ZE_OK(zeDeviceGet(driver, &count, &device));
    auto description = described<ze_context_desc_t>(ZE_STRUCTURE_TYPE_CONTEXT_DESC);
    ZE_OK(zeContextCreate(driver, &description, &context));
    own(context, zeContextDestroy);
  }
  ~SimulatedGpu() {
    for (; !releases.empty(); releases.pop_back())
      CHECK(releases.back()() == ZE_RESULT_SUCCESS);
  }
  SimulatedGpu(const SimulatedGpu &) = delete;
  SimulatedGpu &operator=(const SimulatedGpu &) = delete;

  template <class Handle, class Release>
  Handle own(Handle handle, Release release) {
    releases.emplace_back([=] { return release(handle); });
    return handle;
  }

  ze_command_list_handle_t unownedList(bool inOrder = true) const {
    auto description = described<ze_command_queue_desc_t>(ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC);
    description.flags = inOrder ? 2 : 0; // ZE_COMMAND_QUEUE_FLAG_IN_ORDER, which old headers lack
    description.mode = ZE_COMMAND_QUEUE_MODE_ASYNCHRONOUS;
    ze_command_list_handle_t list = nullptr;
    ZE_OK(zeCommandListCreateImmediate(context, device, &description, &list));
    return list;
  }
  ze_command_list_handle_t list(bool inOrder = true) {
    return own(unownedList(inOrder), zeCommandListDestroy);
  }

  ze_event_handle_t event(ze_event_pool_flags_t flags = ZE_EVENT_POOL_FLAG_HOST_VISIBLE) {
    auto poolDescription = described<ze_event_pool_desc_t>(ZE_STRUCTURE_TYPE_EVENT_POOL_DESC);
    poolDescription.flags = flags;
    poolDescription.count = 1;
    ze_event_pool_handle_t pool = nullptr;
    ZE_OK(zeEventPoolCreate(context, &poolDescription, 1, &device, &pool));
    own(pool, zeEventPoolDestroy);
    auto description = described<ze_event_desc_t>(ZE_STRUCTURE_TYPE_EVENT_DESC);
    ze_event_handle_t made = nullptr;
    ZE_OK(zeEventCreate(pool, &description, &made));
    return own(made, zeEventDestroy);
  }

  template <class T>
  T *deviceArray(size_t count) {
    auto description =
        described<ze_device_mem_alloc_desc_t>(ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC);
    void *memory = nullptr;
    ZE_OK(zeMemAllocDevice(context, &description, count * sizeof(T), 0, device, &memory));
    return static_cast<T *>(ownMemory(memory));
  }
  template <class T>
  T *hostArray(size_t count) {
    auto description = described<ze_host_mem_alloc_desc_t>(ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC);
    void *memory = nullptr;
    ZE_OK(zeMemAllocHost(context, &description, count * sizeof(T), 0, &memory));
    return static_cast<T *>(ownMemory(memory));
  }

  /// Waits until the list has run everything.
  ze_result_t finish(ze_command_list_handle_t list) {
    if (!finished)
      finished = event();
    ZE_OK(zeEventHostReset(finished));
    ze_result_t result = zeCommandListAppendBarrier(list, finished, 0, nullptr);
    return result == ZE_RESULT_SUCCESS ? zeEventHostSynchronize(finished, UINT64_MAX) : result;
  }

  void setLost(bool lost) const { callExtension("kgenSimSetDeviceLost", lost); }
  uint64_t handleCount() const {
    uint64_t count = 0;
    callExtension("kgenSimCountHandles", &count);
    return count;
  }

  ze_driver_handle_t driver = nullptr;
  ze_device_handle_t device = nullptr;
  ze_context_handle_t context = nullptr;

private:
  void *ownMemory(void *memory) {
    return own(memory, [this](void *pointer) { return zeMemFree(context, pointer); });
  }
  template <class Argument>
  void callExtension(const char *name, Argument argument) const {
    void *function = nullptr;
    ZE_OK(zeDriverGetExtensionFunctionAddress(driver, name, &function));
    ZE_OK(reinterpret_cast<ze_result_t (*)(Argument)>(function)(argument));
  }

  std::vector<std::function<ze_result_t()>> releases;
  ze_event_handle_t finished = nullptr;
};

} // namespace kgen::test
