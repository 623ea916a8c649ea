// The bridge on real SYCL. ONEAPI_DEVICE_SELECTOR picks the CPU device or the simulator.
#include "kgen/sycl_bridge.hpp"
#include "tests/runtime/bridge/TestQueue.h"
#include "tests/runtime/sycl/TestDevice.h"

#include <dlfcn.h>
#include <future>

using namespace kgen::test;

namespace {

class SyclQueue : public TestQueue {
public:
  kgen_bridge_queue handle() override { return kgen::bridgeQueue(device.queue); }
  int *hostCell() override { return new (device.allocate<int>(1, sycl::usm::alloc::host)) int(0); }
  int *deviceCell() override { return device.allocate<int>(1); }
  void copy(int *to, const int *from) override { device.queue.memcpy(to, from, sizeof *to); }
  void filler() override { device.queue.memcpy(scratch, scratch + fillerBytes, fillerBytes); }
  void hold() override {
    held = {};
    device.queue.submit([&](sycl::handler &handler) {
      handler.host_task([resumed = held.get_future().share()] { resumed.wait(); });
    });
  }
  void resume() override { held.set_value(); }
  void finish() override { device.queue.wait_and_throw(); }
  std::function<void()> record(const std::function<void()> &enqueue) override {
    return device.record(enqueue);
  }

  TestDevice device;

private:
  static constexpr size_t fillerBytes = 2 << 20;
  char *scratch = device.allocate<char>(2 * fillerBytes);
  std::promise<void> held;
};

/// Calls one of the simulator's own functions.
void loseDevice(const sycl::queue &queue) {
  auto *lookUp = reinterpret_cast<unsigned (*)(ze_driver_handle_t, const char *, void **)>(
      dlsym(dlopen("libze_loader.so.1", RTLD_NOW), "zeDriverGetExtensionFunctionAddress"));
  auto *driver =
      sycl::get_native<sycl::backend::ext_oneapi_level_zero>(queue.get_device().get_platform());
  void *setLost = nullptr;
  REQUIRE(lookUp(driver, "kgenSimSetDeviceLost", &setLost) == 0);
  REQUIRE(reinterpret_cast<unsigned (*)(bool)>(setLost)(true) == 0);
}

} // namespace

std::unique_ptr<TestQueue> kgen::test::makeQueue() { return std::make_unique<SyclQueue>(); }

TEST_CASE("l0 mode needs a queue on Level Zero") {
  SyclQueue queue;
  TestBridge bridge([](kgen_bridge_options &options) { options.mode = KGEN_BRIDGE_L0; });
  kgen_bridge_mode mode = KGEN_BRIDGE_DEFAULT;
  kgen_status status = kgen_bridge_mode_of(bridge, queue.handle(), &mode);
  if (queue.device.queue.get_backend() == sycl::backend::opencl)
    CHECK(status == KGEN_ERROR_UNAVAILABLE);
  else
    CHECK(mode == KGEN_BRIDGE_L0);
}

TEST_CASE("copies of a queue are one queue") {
  SyclQueue queue;
  sycl::queue copy = queue.device.queue;
  TestBridge bridge;
  Flag done;
  bridge.submit(queue, [&] {
    allowTime();
    done.set();
  });
  REQUIRE_OK(kgen_bridge_sync(bridge, kgen::bridgeQueue(copy), 0));
  copy.wait();
  CHECK(done.isSet());
}

TEST_CASE("an out-of-order queue is refused") {
  SyclQueue queue;
  sycl::queue unordered(queue.device.queue.get_device());
  CHECK(kgen_bridge_sync(TestBridge(), kgen::bridgeQueue(unordered), 0) == KGEN_ERROR_ARGUMENT);
  CHECK(lastErrorHas("in-order"));
}

// SYCL does not recover from this, so it runs in a process of its own, on the simulator.
TEST_CASE("a lost device ends the waits with an error" * doctest::test_suite("fault") *
          doctest::skip()) {
  // The queue's destructor would wait for the device.
  static auto &queue = *new SyclQueue;
  TestBridge bridge;
  Flag started, mayEnd, laterTaskRan;
  bridge.submit(queue, [&] {
    started.set();
    mayEnd.wait();
  });
  bridge.sync(queue);
  queue.filler();
  for (int edge = 0; edge < 20; ++edge)
    bridge.submit(queue, [&] { laterTaskRan.set(); });
  REQUIRE(started.wait());
  loseDevice(queue.device.queue);
  mayEnd.set();
  CHECK(kgen_bridge_wait(bridge) == KGEN_ERROR_DEVICE_LOST);
  CHECK(lastErrorHas("zeDeviceGetStatus"));
  CHECK_FALSE(laterTaskRan.isSet());
  REQUIRE_OK(kgen_bridge_shutdown(bridge));
}
