// Pairs of loader and driver that the simulator cannot stand for. This file's loader replaces the
// runtime's. It has two drivers with one device each, and only the second has graphs.
#include "runtime/level_zero/Driver.h"
#include "tests/runtime/bridge/TestQueue.h"

#include <string_view>

using namespace kgen::runtime;
using namespace kgen::test;

namespace {

constexpr ze_result_t experimentalTrue = 0x7fff0000;

/// Stands for a driver, its device and its list.
struct FakeGpu {
  bool hasGraphs = false;
  bool hasHostFunctions = true;
  int hostFunctions = 0;
};

FakeGpu gpus[2];
LevelZero loader;

template <class To, class From>
To as(From handle) {
  return reinterpret_cast<To>(handle);
}

ze_result_t isCapturing(ze_command_list_handle_t list) {
  REQUIRE(as<FakeGpu *>(list)->hasGraphs);
  return experimentalTrue;
}

ze_result_t appendHostFunction(ze_command_list_handle_t list, void (*)(void *), void *,
                               const void *, ze_event_handle_t, uint32_t, ze_event_handle_t *) {
  ++as<FakeGpu *>(list)->hostFunctions;
  return ZE_RESULT_SUCCESS;
}

struct Fixture {
  Fixture() {
    gpus[0] = {};
    gpus[1] = {true};
    loader = {};
    loader.zeDriverGet = [](uint32_t *count, ze_driver_handle_t *drivers) {
      for (*count = 0; *count < 2; ++*count)
        drivers[*count] = as<ze_driver_handle_t>(&gpus[*count]);
      return ZE_RESULT_SUCCESS;
    };
    loader.zeDeviceGet = [](ze_driver_handle_t driver, uint32_t *count,
                            ze_device_handle_t *devices) {
      *count = 1;
      *devices = as<ze_device_handle_t>(driver);
      return ZE_RESULT_SUCCESS;
    };
    loader.zeCommandListGetDeviceHandle = [](ze_command_list_handle_t list,
                                             ze_device_handle_t *device) {
      *device = as<ze_device_handle_t>(list);
      return ZE_RESULT_SUCCESS;
    };
    loader.zeDriverGetExtensionFunctionAddress = [](ze_driver_handle_t driver, const char *name,
                                                    void **function) {
      const FakeGpu &gpu = *as<FakeGpu *>(driver);
      bool asksForHostFunctions = std::string_view(name) == "zeCommandListAppendHostFunction";
      if (!gpu.hasGraphs || (asksForHostFunctions && !gpu.hasHostFunctions))
        return ZE_RESULT_ERROR_INVALID_ARGUMENT;
      *function = asksForHostFunctions ? as<void *>(appendHostFunction) : as<void *>(isCapturing);
      return ZE_RESULT_SUCCESS;
    };
    loader.zeCommandListAppendBarrier = [](auto...) { return ZE_RESULT_SUCCESS; };
  }

  static kgen_bridge_queue listOf(FakeGpu &gpu) { return kgen_bridge_command_list(&gpu, &gpu); }
  static bool isRecording(FakeGpu &gpu) {
    int recording = 0;
    REQUIRE_OK(kgen_bridge_is_recording(listOf(gpu), &recording));
    return recording;
  }

  TestBridge bridge;
};

} // namespace

const LevelZero *kgen::runtime::level_zero::levelZero() { return &loader; }

TEST_CASE_FIXTURE(Fixture, "of several drivers, only the list's own is asked") {
  SUBCASE("the loader has no graphs") {}
  SUBCASE("the driver lacks the loader's") {
    loader.zeCommandListIsGraphCaptureEnabledExt = [](auto) {
      return ZE_RESULT_ERROR_UNSUPPORTED_FEATURE;
    };
  }
  CHECK_FALSE(isRecording(gpus[0]));
  REQUIRE(isRecording(gpus[1]));
  REQUIRE_OK(kgen_bridge_sync(bridge, listOf(gpus[1]), 0));
  CHECK(gpus[1].hostFunctions == 1);
}

TEST_CASE_FIXTURE(Fixture, "the standard function may give the experimental one's answer") {
  loader.zeCommandListIsGraphCaptureEnabledExt = [](auto) { return experimentalTrue; };
  CHECK(isRecording(gpus[0]));
}

TEST_CASE_FIXTURE(Fixture,
                  "a driver with graphs and no host functions is refused with that cause") {
  gpus[1].hasHostFunctions = false;
  CHECK(kgen_bridge_sync(bridge, listOf(gpus[1]), 0) == KGEN_ERROR_UNAVAILABLE);
  CHECK(lastErrorHas("cannot record a host function"));
}
