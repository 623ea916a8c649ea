// The two edges, on whichever queue the program supplies, in the mode that KGEN_BRIDGE names.
#include "tests/runtime/bridge/TestQueue.h"

using namespace kgen::test;

namespace {

/// Ways to break an edge, which a test of ordering must notice.
enum class Fault : uint8_t { None, NoSubmit, UnorderedSubmit, NoSync };

/// A value that goes from the device to the CPU and back in each layer.
struct Layers {
  Layers(TestBridge &bridge, TestQueue &queue) : bridge(bridge), queue(queue) {}

  static int step(int value) { return (value * 3 + 1) % 1000003; }
  static int after(int layers, int value) {
    for (int layer = 0; layer < layers; ++layer)
      value = step(value);
    return value;
  }

  void enqueue(int count) {
    auto task = [this] {
      int value = *sent;
      std::this_thread::sleep_for(taskTime);
      *returned = step(value);
    };
    queue.copy(onDevice, input);
    for (int layer = 0; layer < count; ++layer) {
      // Filler after the submit would give the CPU time to finish, and hide a missing sync.
      if (taskTime > 0ms)
        queue.filler();
      queue.copy(sent, onDevice);
      if (fault == Fault::UnorderedSubmit)
        task();
      else if (fault != Fault::NoSubmit)
        bridge.submit(queue, task);
      if (fault != Fault::NoSync)
        bridge.sync(queue);
      queue.copy(onDevice, returned);
    }
    queue.copy(output, onDevice);
  }

  bool isRight(int count) {
    queue.finish();
    REQUIRE_OK(kgen_bridge_wait(bridge));
    return *output == after(count, *input);
  }

  TestBridge &bridge;
  TestQueue &queue;
  Fault fault = Fault::None;
  std::chrono::milliseconds taskTime = 0ms;
  int *input = queue.hostCell(), *sent = queue.hostCell(), *returned = queue.hostCell();
  int *output = queue.hostCell(), *onDevice = queue.deviceCell();
};

/// Shows from the host how far the queue has got.
struct Milestone {
  explicit Milestone(TestQueue &queue) : cell(queue.hostCell()) {
    int *one = queue.hostCell();
    *one = 1;
    place = [&queue, one, cell = cell] { queue.copy(cell, one); };
  }
  bool passed() const { return peek(cell) == 1; }
  bool wait() const {
    return eventually([this] { return passed(); });
  }

  int *cell;
  std::function<void()> place;
};

struct Fixture {
  bool orderedUnder(Fault fault) {
    Layers layers(bridge, *queue);
    layers.fault = fault;
    layers.taskTime = 10ms;
    queue->hold();
    layers.enqueue(6);
    queue->resume();
    return layers.isRight(6);
  }

  std::unique_ptr<TestQueue> queue = makeQueue();
  TestBridge bridge;
};

} // namespace

TEST_CASE_FIXTURE(Fixture, "both edges order the work, and neither waits for a stalled queue") {
  MESSAGE("mode: ", std::string(kgen_bridge_mode_name(bridge.modeOf(*queue))));
  CHECK(orderedUnder(Fault::None));
}

TEST_CASE_FIXTURE(Fixture, "that test fails without either edge" * doctest::test_suite("racy")) {
  CHECK_FALSE(orderedUnder(Fault::NoSubmit));
  CHECK_FALSE(orderedUnder(Fault::UnorderedSubmit));
  CHECK_FALSE(orderedUnder(Fault::NoSync));
}

TEST_CASE_FIXTURE(Fixture, "a task waits for the queue, which then goes on beside it") {
  Flag started, mayEnd;
  Milestone afterSubmit(*queue), afterSync(*queue);
  queue->hold();
  bridge.submit(*queue, [&] {
    started.set();
    mayEnd.wait();
  });
  afterSubmit.place();
  bridge.sync(*queue);
  afterSync.place();
  allowTime();
  CHECK_FALSE(started.isSet());

  queue->resume();
  CHECK(started.wait());
  CHECK(afterSubmit.wait());
  allowTime();
  CHECK_FALSE(afterSync.passed());
  mayEnd.set();
  queue->finish();
  CHECK(afterSync.passed());
}

TEST_CASE_FIXTURE(Fixture, "allow_n_pending lets the queue pass that many unfinished tasks") {
  Flag mayEnd[3];
  Milestone milestones[] = {Milestone(*queue), Milestone(*queue), Milestone(*queue)};
  for (Flag &flag : mayEnd)
    bridge.submit(*queue, [&] { flag.wait(); });
  for (int index = 0; index < 3; ++index) {
    bridge.sync(*queue, 2 - index);
    milestones[index].place();
  }
  bridge.sync(*queue, INT64_MAX);
  for (int index = 0; index < 3; ++index) {
    allowTime();
    CHECK_FALSE(milestones[index].passed());
    mayEnd[index].set();
    CHECK(milestones[index].wait());
  }
  queue->finish();
  REQUIRE_OK(kgen_bridge_wait(bridge));
}

TEST_CASE("the engine's drain runs after the tasks before it, and the queue waits for it") {
  struct Pool {
    std::atomic<int> jobs{0};
    int jobsSeen = 0;
    int64_t allowed = 0;
    Flag drained;
  } pool;
  auto queue = makeQueue();
  TestBridge bridge([&](kgen_bridge_options &options) {
    options.drain_user = &pool;
    options.drain = [](void *user, int64_t allowPending) {
      auto &self = *static_cast<Pool *>(user);
      self.jobsSeen = self.jobs;
      self.allowed = allowPending;
      self.drained.wait();
      return KGEN_OK;
    };
  });
  Milestone afterSync(*queue);
  for (int job = 0; job < 2; ++job)
    bridge.submit(*queue, [&] {
      std::this_thread::sleep_for(5ms);
      ++pool.jobs;
    });
  bridge.sync(*queue, 1);
  afterSync.place();
  allowTime();
  CHECK_FALSE(afterSync.passed());
  pool.drained.set();
  queue->finish();
  REQUIRE_OK(kgen_bridge_wait(bridge));
  CHECK(pool.jobsSeen == 2);
  CHECK(pool.allowed == 1);
}

TEST_CASE("a ring of 2 slots wraps with no synchronisation by the host") {
  auto queue = makeQueue();
  TestBridge bridge(
      [](kgen_bridge_options &options) { options.ring_slots = options.max_ring_slots = 2; });
  Layers layers(bridge, *queue);
  layers.enqueue(50);
  CHECK(layers.isRight(50));
}

TEST_CASE("a ring of 2 slots grows when the queue is stalled") {
  auto queue = makeQueue();
  TestBridge bridge([](kgen_bridge_options &options) { options.ring_slots = 2; });
  Layers layers(bridge, *queue);
  queue->hold();
  layers.enqueue(20);
  queue->resume();
  CHECK(layers.isRight(20));
}

TEST_CASE_FIXTURE(Fixture, "two queues work at once") {
  auto other = makeQueue();
  Layers first(bridge, *queue), second(bridge, *other);
  *second.input = 77;
  // The second queue's syncs must not count this.
  Flag mayEnd;
  bridge.submit(*queue, [&] { mayEnd.wait(); });
  second.enqueue(5);
  other->finish();
  CHECK(*second.output == Layers::after(5, 77));
  mayEnd.set();

  for (int round = 0; round < 4; ++round) {
    first.enqueue(5);
    second.enqueue(5);
  }
  CHECK(first.isRight(5));
  CHECK(second.isRight(5));
}

TEST_CASE("synchronous mode returns when the task is done") {
  auto queue = makeQueue();
  TestBridge bridge([](kgen_bridge_options &options) { options.mode = KGEN_BRIDGE_SYNCHRONOUS; });
  Milestone before(*queue);
  queue->filler();
  before.place();
  bool sawEarlierWork = false;
  bridge.submit(*queue, [&] { sawEarlierWork = before.passed(); });
  CHECK(sawEarlierWork);
  Layers layers(bridge, *queue);
  layers.enqueue(3);
  CHECK(layers.isRight(3));
}

// This also runs on Intel's driver in simulation, which executes no command.
TEST_CASE_FIXTURE(Fixture, "the driver accepts edges, eager and recorded" *
                               doctest::test_suite("acceptance") * doctest::skip()) {
  Layers layers(bridge, *queue);
  CHECK(bridge.modeOf(*queue) == KGEN_BRIDGE_L0);
  layers.enqueue(2);
  queue->finish();
  auto replay = queue->record([&] {
    CHECK(bridge.modeOf(*queue) == KGEN_BRIDGE_HOST_TASK);
    layers.enqueue(2);
  });
  CHECK(bridge.modeOf(*queue) == KGEN_BRIDGE_L0);
  replay();
  layers.enqueue(2);
  queue->finish();
  REQUIRE_OK(kgen_bridge_wait(bridge));
}

TEST_SUITE("graphs") {

  TEST_CASE_FIXTURE(Fixture, "a graph takes host tasks, and replays its edges on new input") {
    kgen_bridge_mode eager = bridge.modeOf(*queue);
    Layers layers(bridge, *queue);
    layers.taskTime = 2ms;
    layers.enqueue(2);
    REQUIRE(layers.isRight(2));

    *layers.output = -1;
    auto replay = queue->record([&] {
      CHECK(bridge.modeOf(*queue) == KGEN_BRIDGE_HOST_TASK);
      layers.enqueue(3);
    });
    REQUIRE(replay);
    CHECK(*layers.output == -1);
    CHECK(bridge.modeOf(*queue) == eager);
    for (int input : {5, 6, 7}) {
      *layers.input = input;
      replay();
      CHECK(layers.isRight(3));
      layers.enqueue(2);
      CHECK(layers.isRight(2));
      REQUIRE_OK(kgen_bridge_shutdown(bridge));
    }
    MESSAGE("graph capture and replay ran");
  }

  TEST_CASE_FIXTURE(Fixture, "a recorded sync does not overtake an eager submit, nor the reverse") {
    int *written = queue->hostCell(), *seen = queue->hostCell();
    auto task = [=] {
      std::this_thread::sleep_for(5ms);
      ++*written;
    };
    std::function<void()> submit = [&] { bridge.submit(*queue, task); };
    std::function<void()> sync = [&] {
      bridge.sync(*queue);
      queue->copy(seen, written);
    };
    SUBCASE("the sync is recorded") { sync = queue->record(sync); }
    SUBCASE("the submit is recorded") { submit = queue->record(submit); }
    for (int round = 1; round <= 5; ++round) {
      queue->filler();
      submit();
      sync();
      queue->finish();
      CHECK(*seen == round);
    }
  }

  TEST_CASE_FIXTURE(Fixture, "each of a graph's syncs keeps its own allowance") {
    int *written = queue->hostCell(), *seen = queue->hostCell();
    auto replay = queue->record([&] {
      bridge.submit(*queue, [=] {
        std::this_thread::sleep_for(50ms);
        *written = 1;
      });
      bridge.sync(*queue, 1);
      bridge.sync(*queue, 0);
      queue->copy(seen, written);
    });
    replay();
    queue->finish();
    CHECK(*seen == 1);
    REQUIRE_OK(kgen_bridge_wait(bridge));
  }

  TEST_CASE_FIXTURE(Fixture, "a graph's edges do not wait for eager ones that are behind them") {
    std::string order;
    auto edges = [&](char name) {
      bridge.submit(*queue, [&order, name] { order += name; });
      bridge.sync(*queue);
    };
    auto replay = queue->record([&] { edges('g'); });
    queue->filler();
    for (int round = 0; round < 3; ++round) {
      replay();
      edges('e');
    }
    queue->finish();
    REQUIRE_OK(kgen_bridge_wait(bridge));
    CHECK(order == "gegege");
  }
}
