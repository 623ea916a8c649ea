// A Level Zero command list that is capturing a graph. Such a graph takes no SYCL host task, and
// could not reuse the ring's events, so an edge becomes a host function of the driver's.
#pragma once

#include "runtime/level_zero/Driver.h"

#include <algorithm>
#include <iterator>

namespace kgen::runtime {
inline namespace KGEN_ABI_NAMESPACE {
namespace bridge {

#ifdef KGEN_HAS_LEVEL_ZERO

class ListCapture {
public:
  /// `handle` may be null.
  explicit ListCapture(void *handle)
      : ze(handle ? levelZero() : nullptr), list(static_cast<ze_command_list_handle_t>(handle)) {
    if (ze && !askLoader())
      askDriver();
  }

  bool active() const { return capturing; }

  kgen_status appendHostFunction(void (*function)(void *), void *argument, bool inOrder) const {
    if (!append)
      return kgen_fail(KGEN_ERROR_UNAVAILABLE,
                       "this Level Zero driver cannot record a host function in a graph");
    if (kgen_status status = inOrder ? KGEN_OK : appendBarrier())
      return status;
    if (kgen_status status =
            checkLevelZero(append(appendTo, function, argument, nullptr, nullptr, 0, nullptr),
                           "zeCommandListAppendHostFunction"))
      return status;
    return inOrder ? KGEN_OK : appendBarrier();
  }

private:
  /// False if `result` is no answer.
  bool takeAnswer(ze_result_t result) {
    // Some drivers give the experimental function's answers to the standard one too.
    constexpr ze_result_t experimentalTrue = 0x7fff0000, experimentalFalse = 0x7fff0001;
    capturing = result == ZE_RESULT_QUERY_TRUE || result == experimentalTrue;
    return capturing || result == ZE_RESULT_QUERY_FALSE || result == experimentalFalse;
  }

  bool askLoader() {
    if (!ze->zeCommandListIsGraphCaptureEnabledExt ||
        !takeAnswer(ze->zeCommandListIsGraphCaptureEnabledExt(list)))
      return false;
    append = ze->zeCommandListAppendHostFunction;
    return true;
  }

  /// Before spec 1.17, graphs are an extension of the driver's, which takes its own handles.
  void askDriver() {
    ze_driver_handle_t driver = findDriver();
    decltype(LevelZero::zeCommandListIsGraphCaptureEnabledExt) isCapturing = nullptr;
    if (!driver || !findExtension(driver, "zeCommandListIsGraphCaptureEnabledExp", isCapturing))
      return;
    if (void *own = nullptr;
        ze->zelLoaderTranslateHandle &&
        ze->zelLoaderTranslateHandle(ZEL_HANDLE_COMMAND_LIST, list, &own) == ZE_RESULT_SUCCESS)
      appendTo = static_cast<ze_command_list_handle_t>(own);
    if (takeAnswer(isCapturing(appendTo)) && capturing)
      findExtension(driver, "zeCommandListAppendHostFunction", append);
  }

  /// Null if there are several, and the loader is too old to tell which is the list's.
  ze_driver_handle_t findDriver() const {
    ze_driver_handle_t drivers[16];
    uint32_t driverCount = std::size(drivers);
    if (ze->zeDriverGet(&driverCount, drivers) != ZE_RESULT_SUCCESS)
      return nullptr;
    if (driverCount == 1)
      return drivers[0];
    ze_device_handle_t device = nullptr;
    if (!ze->zeCommandListGetDeviceHandle ||
        ze->zeCommandListGetDeviceHandle(list, &device) != ZE_RESULT_SUCCESS)
      return nullptr;
    for (uint32_t index = 0; index < driverCount; ++index) {
      ze_device_handle_t devices[64];
      uint32_t count = std::size(devices);
      if (ze->zeDeviceGet(drivers[index], &count, devices) == ZE_RESULT_SUCCESS &&
          std::count(devices, devices + count, device) > 0)
        return drivers[index];
    }
    return nullptr;
  }

  template <class Function>
  bool findExtension(ze_driver_handle_t driver, const char *name, Function &function) const {
    void *address = nullptr;
    if (ze->zeDriverGetExtensionFunctionAddress(driver, name, &address) == ZE_RESULT_SUCCESS)
      function = reinterpret_cast<Function>(address);
    return function != nullptr;
  }

  kgen_status appendBarrier() const {
    return checkLevelZero(ze->zeCommandListAppendBarrier(list, nullptr, 0, nullptr),
                          "zeCommandListAppendBarrier");
  }

  const LevelZero *ze;
  ze_command_list_handle_t list;
  bool capturing = false;
  decltype(LevelZero::zeCommandListAppendHostFunction) append = nullptr;
  ze_command_list_handle_t appendTo = list; ///< The list, as `append` knows it.
};

#else

struct ListCapture {
  explicit ListCapture(void *) {}
  bool active() const { return false; }
  kgen_status appendHostFunction(void (*)(void *), void *, bool) const {
    return KGEN_ERROR_UNAVAILABLE;
  }
};

#endif

} // namespace bridge
} // namespace KGEN_ABI_NAMESPACE
} // namespace kgen::runtime
