#include "tests/runtime/Forked.h"
#include "tests/runtime/bridge/HandQueue.h"
#include "tests/runtime/bridge/TestQueue.h"

#include <stdexcept>

using namespace kgen::test;

namespace {

bool servesANewQueue(TestBridge &bridge) {
  HandQueue queue;
  bool ran = false;
  if (bridge.submit(queue.handle(), [&] { ran = true; }) != KGEN_OK ||
      kgen_bridge_sync(bridge, queue.handle(), 0) != KGEN_OK)
    return false;
  queue.finish();
  return ran && kgen_bridge_wait(bridge) == KGEN_OK && kgen_bridge_destroy(bridge) == KGEN_OK;
}

} // namespace

TEST_CASE("a child's bridge has none of the parent's edges, tasks or failures") {
  TestBridge bridge;
  HandQueue running, waiting;
  Checkpoint inTask;
  REQUIRE_OK(bridge.submit(running.handle(), [] { throw std::runtime_error("the parent's"); }));
  REQUIRE_OK(bridge.submit(running.handle(), [&] { inTask.hold(); }));
  REQUIRE_OK(bridge.submit(waiting.handle(), [] {}));
  running.finish();
  inTask.awaitArrival();

  CHECK(inChild([&] { return kgen_bridge_destroy(bridge) == KGEN_OK; }) == "true");
  CHECK(inChild([&] { return servesANewQueue(bridge); }) == "true");

  inTask.open();
  waiting.finish();
  CHECK(kgen_bridge_wait(bridge) == KGEN_ERROR_TASK);
}

TEST_CASE("a child's bridge keeps its options") {
  int drains = 0;
  TestBridge bridge([&](kgen_bridge_options &options) {
    options.drain_user = &drains;
    options.drain = [](void *count, int64_t) { return ++*static_cast<int *>(count), KGEN_OK; };
  });
  CHECK(inChild([&] { return servesANewQueue(bridge) && drains == 1; }) == "true");
}

TEST_CASE("a fork may come while other threads are in the bridge") {
  TestBridge bridge;
  Meanwhile checks([&] { kgen_bridge_check(bridge); });
  Meanwhile shutdowns([&] { kgen_bridge_shutdown(bridge); });
  for (int round = 0; round < 100; ++round)
    REQUIRE(inChild([&] { return servesANewQueue(bridge); }) == "true");
}
