#include "tests/runtime/bridge/HandQueue.h"
#include "tests/runtime/bridge/TestQueue.h"

#include <cstdlib>
#include <stdexcept>
#include <vector>

#include <pthread.h>

using namespace kgen::test;

TEST_CASE("with no GPU, work runs at once, and the bridge says so once") {
  std::vector<std::string> notices;
  kgen_set_notice_handler(
      [](void *list, const char *text) {
        static_cast<decltype(notices) *>(list)->emplace_back(text);
      },
      &notices);
  int64_t drainedTo = -1;
  TestBridge bridge([&](kgen_bridge_options &options) {
    options.drain_user = &drainedTo;
    options.drain = [](void *user, int64_t allowPending) {
      *static_cast<int64_t *>(user) = allowPending;
      return KGEN_OK;
    };
  });
  for (int round = 0; round < 3; ++round) {
    std::thread::id ranOn;
    REQUIRE_OK(bridge.submit(kgen_bridge_no_gpu(), [&] { ranOn = std::this_thread::get_id(); }));
    CHECK((ranOn == std::this_thread::get_id()));
    REQUIRE_OK(kgen_bridge_sync(bridge, kgen_bridge_no_gpu(), round));
    CHECK(drainedTo == round);
  }
  CHECK(bridge.submit(kgen_bridge_no_gpu(), [] { throw std::runtime_error("at once"); }) ==
        KGEN_ERROR_TASK);
  CHECK(lastErrorHas("at once"));
  kgen_set_notice_handler(nullptr, nullptr);
  REQUIRE(notices.size() == 1);
  CHECK(notices[0].find("synchronous") != std::string::npos);
}

TEST_CASE("bad options are refused with their cause") {
  kgen_bridge_options options;
  kgen_bridge_options_init(&options);
  const char *cause = "ring_slots";
  SUBCASE("below the floor") { options.ring_slots = 1; }
  SUBCASE("above its own limit") { options.max_ring_slots = options.ring_slots - 1; }
  SUBCASE("above the ceiling") { options.max_ring_slots = KGEN_BRIDGE_MAX_RING_SLOTS + 1; }
  SUBCASE("no idle time") {
    options.idle_milliseconds = 0;
    cause = "idle_milliseconds";
  }
  SUBCASE("not initialised") {
    options = {};
    cause = "kgen_bridge_options_init";
  }
  kgen_bridge *bridge = nullptr;
  CHECK(kgen_bridge_create(&options, &bridge) == KGEN_ERROR_ARGUMENT);
  CHECK(lastErrorHas(cause));
  CHECK(bridge == nullptr);
}

TEST_CASE("KGEN_BRIDGE chooses the mode, unless the options do") {
  int placeholder = 0;
  auto modeWith = [&](kgen_bridge_mode argument) {
    TestBridge bridge([&](kgen_bridge_options &options) { options.mode = argument; });
    kgen_bridge_mode mode = KGEN_BRIDGE_DEFAULT;
    REQUIRE_OK(
        kgen_bridge_mode_of(bridge, kgen_bridge_command_list(&placeholder, &placeholder), &mode));
    return mode;
  };
  setenv("KGEN_BRIDGE", "synchronous", 1);
  CHECK(modeWith(KGEN_BRIDGE_DEFAULT) == KGEN_BRIDGE_SYNCHRONOUS);
  CHECK(modeWith(KGEN_BRIDGE_L0) == KGEN_BRIDGE_L0);
  setenv("KGEN_BRIDGE", "hosttask", 1);
  kgen_bridge *bridge = nullptr;
  CHECK(kgen_bridge_create(nullptr, &bridge) == KGEN_ERROR_ARGUMENT);
  CHECK(lastErrorHas("'hosttask', but must be l0, host_task or synchronous"));
  unsetenv("KGEN_BRIDGE");
  CHECK(modeWith(KGEN_BRIDGE_DEFAULT) == KGEN_BRIDGE_L0);
}

TEST_CASE("bad arguments are refused") {
  TestBridge bridge;
  kgen_bridge_queue none = kgen_bridge_no_gpu();
  CHECK(kgen_bridge_submit(bridge, none, nullptr, nullptr) == KGEN_ERROR_ARGUMENT);
  CHECK(kgen_bridge_sync(bridge, none, -1) == KGEN_ERROR_ARGUMENT);
  CHECK(kgen_bridge_sync(nullptr, none, 0) == KGEN_ERROR_ARGUMENT);
  CHECK(kgen_bridge_sync(bridge, kgen_bridge_command_list(nullptr, nullptr), 0) ==
        KGEN_ERROR_ARGUMENT);
  CHECK(kgen_bridge_create(nullptr, nullptr) == KGEN_ERROR_ARGUMENT);
  CHECK(kgen_bridge_destroy(nullptr) == KGEN_OK);
}

TEST_CASE("where no thread can start, tasks still run, in their order") {
  pthread_attr_t usual, impossible;
  pthread_getattr_default_np(&usual);
  pthread_attr_init(&impossible);
  pthread_attr_setstacksize(&impossible, size_t{1} << 60);
  REQUIRE(pthread_setattr_default_np(&impossible) == 0);
  TestBridge bridge;
  HandQueue queue;
  std::vector<int> order;
  for (int index : {1, 2})
    CHECK(bridge.submit(queue.handle(), [&, index] { order.push_back(index); }) == KGEN_OK);
  queue.finish();
  CHECK(order == std::vector{1, 2});

  kgen_bridge_queue onLevelZero = queue.handle();
  onLevelZero.ze_context = &queue;
  CHECK(kgen_bridge_sync(bridge, onLevelZero, 0) == KGEN_ERROR_RESOURCES);
  CHECK(lastErrorHas("cannot start the thread kgen-gpu-watch"));
  pthread_setattr_default_np(&usual);
}
