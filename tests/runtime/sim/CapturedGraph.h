// A graph that the driver captures from an immediate list, through Intel's experimental extension.
#pragma once

#include "tests/runtime/sim/SimulatedGpu.h"

#include <level_zero/loader/ze_loader.h>

namespace kgen::test {

/// An extension takes the driver's own handles, which the loader may have wrapped.
inline void *driversHandle(ze_command_list_handle_t list) {
  void *translated = nullptr;
  ZE_OK(zelLoaderTranslateHandle(ZEL_HANDLE_COMMAND_LIST, list, &translated));
  return translated;
}

template <class... Arguments>
ze_result_t callByName(ze_driver_handle_t driver, const char *name, Arguments... arguments) {
  void *function = nullptr;
  ZE_OK(zeDriverGetExtensionFunctionAddress(driver, name, &function));
  return reinterpret_cast<ze_result_t (*)(Arguments...)>(function)(arguments...);
}

class CapturedGraph {
public:
  CapturedGraph(ze_driver_handle_t driver, ze_command_list_handle_t captured,
                const std::function<void()> &enqueue)
      : driver(driver), list(driversHandle(captured)) {
    ZE_OK(callByName(driver, "zeCommandListBeginGraphCaptureExp", list, nullptr));
    enqueue();
    ZE_OK(callByName(driver, "zeCommandListEndGraphCaptureExp", list, &graph, nullptr));
    ZE_OK(callByName(driver, "zeCommandListInstantiateGraphExp", graph, &executable, nullptr));
  }
  ~CapturedGraph() {
    CHECK(callByName(driver, "zeExecutableGraphDestroyExp", executable) == ZE_RESULT_SUCCESS);
    CHECK(callByName(driver, "zeGraphDestroyExp", graph) == ZE_RESULT_SUCCESS);
  }
  CapturedGraph(const CapturedGraph &) = delete;
  CapturedGraph &operator=(const CapturedGraph &) = delete;

  void replay() const {
    ZE_OK(callByName(driver, "zeCommandListAppendGraphExp", list, executable, nullptr, nullptr, 0,
                     nullptr));
  }
  void dump(const char *path) const {
    ZE_OK(callByName(driver, "zeGraphDumpContentsExp", graph, path, nullptr));
  }

private:
  ze_driver_handle_t driver;
  void *list;
  void *graph = nullptr;
  void *executable = nullptr;
};

} // namespace kgen::test
