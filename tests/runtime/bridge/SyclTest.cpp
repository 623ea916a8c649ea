// The bridge on real SYCL. ONEAPI_DEVICE_SELECTOR picks the CPU device or the simulator.
#include "kgen/sycl_bridge.hpp"
#include "tests/runtime/bridge/TestQueue.h"
#include "tests/runtime/sycl/TestDevice.h"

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
