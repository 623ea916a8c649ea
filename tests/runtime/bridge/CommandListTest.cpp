// The bridge on a Level Zero command list, through the real loader and the simulator.
#include "tests/runtime/bridge/CommandListQueue.h"

#include <fstream>
#include <optional>

using namespace kgen::test;

std::unique_ptr<TestQueue> kgen::test::makeQueue() { return std::make_unique<CommandListQueue>(); }

TEST_CASE("a command list takes l0 mode, and refuses host_task") {
  CommandListQueue queue;
  CHECK(TestBridge().modeOf(queue) == KGEN_BRIDGE_L0);
  TestBridge bridge([](kgen_bridge_options &options) { options.mode = KGEN_BRIDGE_HOST_TASK; });
  CHECK(kgen_bridge_sync(bridge, queue.handle(), 0) == KGEN_ERROR_UNAVAILABLE);
  CHECK(lastErrorHas("SYCL"));
}

TEST_CASE("the edges order a list's work with no other barrier") {
  SimulatedGpu gpu;
  auto *list = gpu.list(/*inOrder=*/false);
  int *cells = gpu.hostArray<int>(4);
  cells[0] = 20;
  TestBridge bridge;
  kgen_bridge_queue queue = kgen_bridge_command_list(gpu.context, list);
  auto enqueue = [&] {
    ZE_OK(zeCommandListAppendMemoryCopy(list, cells + 1, cells, sizeof(int), nullptr, 0, nullptr));
    REQUIRE_OK(bridge.submit(queue, [=] { cells[2] = cells[1] + 1; }));
    REQUIRE_OK(kgen_bridge_sync(bridge, queue, 0));
    ZE_OK(zeCommandListAppendMemoryCopy(list, cells + 3, cells + 2, sizeof(int), nullptr, 0,
                                        nullptr));
  };
  std::optional<CapturedGraph> graph;
  SUBCASE("at once") { enqueue(); }
  SUBCASE("in a graph") { graph.emplace(gpu.driver, list, enqueue).replay(); }
  ZE_OK(gpu.finish(list));
  CHECK(cells[3] == 21);
}

// Only Intel's driver can dump a graph.
TEST_CASE("a graph holds a host function for each edge" * doctest::test_suite("dump") *
          doctest::skip()) {
  CommandListQueue queue;
  TestBridge bridge;
  CapturedGraph graph(queue.gpu.driver, queue.list, [&] {
    bridge.submit(queue, [] {});
    bridge.sync(queue);
  });
  graph.dump("graph.dot");
  std::ifstream dump("graph.dot");
  int hostFunctions = 0;
  for (std::string line; std::getline(dump, line);)
    hostFunctions += line.find("zeCommandListAppendHostFunction") != std::string::npos;
  CHECK(hostFunctions == 2);
}

TEST_CASE("a sync holds up the GPU's other queues until its tasks are done") {
  CommandListQueue queue, side;
  TestBridge bridge;
  Flag mayEnd;
  int *one = side.hostCell(), *copied = side.hostCell();
  *one = 1;
  bridge.submit(queue, [&] { mayEnd.wait(); });
  bridge.sync(queue);
  side.copy(copied, one);
  allowTime();
  CHECK(peek(copied) == 0);
  mayEnd.set();
  side.finish();
  CHECK(*copied == 1);
  queue.finish();
}

TEST_CASE("a lost device ends the waits with an error, and its tasks do not run") {
  CommandListQueue queue;
  TestBridge bridge;
  bool ran = false;
  queue.hold();
  bridge.submit(queue, [&] { ran = true; });
  bridge.sync(queue);
  queue.gpu.setLost(true);
  CHECK(kgen_bridge_wait(bridge) == KGEN_ERROR_DEVICE_LOST);
  CHECK(kgen_bridge_sync(bridge, queue.handle(), 0) == KGEN_ERROR_DEVICE_LOST);
  CHECK_FALSE(ran);
  REQUIRE_OK(kgen_bridge_shutdown(bridge));
  queue.gpu.setLost(false);
}

TEST_CASE("1,000 short-lived queues leave no thread or event behind") {
  bool release = false;
  SUBCASE("released") { release = true; }
  SUBCASE("left idle") {}
  SimulatedGpu gpu;
  ZE_OK(gpu.finish(gpu.list()));
  uint64_t handles = gpu.handleCount();
  TestBridge bridge(
      [&](kgen_bridge_options &options) { options.idle_milliseconds = release ? 3'600'000 : 10; });
  std::atomic<int> runs{0};
  for (int index = 0; index < 1000; ++index) {
    auto *list = gpu.unownedList();
    kgen_bridge_queue queue = kgen_bridge_command_list(gpu.context, list);
    REQUIRE_OK(bridge.submit(queue, [&] { ++runs; }));
    REQUIRE_OK(kgen_bridge_sync(bridge, queue, 0));
    ZE_OK(gpu.finish(list));
    ZE_OK(zeCommandListDestroy(list));
    if (release)
      REQUIRE_OK(kgen_bridge_release(bridge, queue));
  }
  CHECK(runs == 1000);
  CHECK(eventually([&] { return workerCount() == 0 && gpu.handleCount() == handles; }));
}
