// Failures, shutdown and the release of workers, on whichever queue the program supplies.
#include "tests/runtime/bridge/TestQueue.h"

#include <filesystem>
#include <fstream>
#include <stdexcept>
#include <vector>

using namespace kgen::test;

int kgen::test::workerCount() {
  int count = 0;
  for (const auto &thread : std::filesystem::directory_iterator("/proc/self/task")) {
    std::string name;
    std::ifstream(thread.path() / "comm") >> name;
    count += name == "kgen-gpu-watch" || name == "kgen-gpu-probe" || name == "kgen-cpu-tasks";
  }
  return count;
}

namespace {

bool workersLeave() {
  return eventually([] { return workerCount() == 0; });
}

} // namespace

TEST_CASE("a failure is parked, the queue goes on, and the next call returns it once") {
  kgen_bridge_task task = [](void *) { return KGEN_OK; };
  kgen_bridge_drain drain = nullptr;
  const char *text = nullptr;
  SUBCASE("a task throws") {
    task = [](void *) -> kgen_status { throw std::runtime_error("no such expert"); };
    text = "a task threw: no such expert";
  }
  SUBCASE("a task throws a number") {
    task = [](void *) -> kgen_status { throw 7; };
    text = "a task threw something";
  }
  SUBCASE("a task returns an error") {
    task = [](void *) { return kgen_fail(KGEN_ERROR_RESOURCES, "no room"); };
    text = "a task returned KGEN_ERROR_RESOURCES: no room";
  }
  SUBCASE("a drain throws") {
    drain = [](void *, int64_t) -> kgen_status { throw std::runtime_error("the pool died"); };
    text = "a drain threw: the pool died";
  }
  auto queue = makeQueue();
  TestBridge bridge([&](kgen_bridge_options &options) { options.drain = drain; });
  queue->hold();
  REQUIRE_OK(kgen_bridge_submit(bridge, queue->handle(), task, nullptr));
  bridge.sync(*queue);
  queue->resume();
  queue->finish();

  int runs = 0;
  CHECK(bridge.submit(queue->handle(), [&] { ++runs; }) == KGEN_ERROR_TASK);
  CHECK(lastErrorHas(text));
  bridge.submit(*queue, [&] { ++runs; });
  REQUIRE_OK(kgen_bridge_wait(bridge));
  CHECK(runs == 1);
  queue->finish();
}

TEST_CASE("of two failures, the first is reported") {
  auto queue = makeQueue();
  TestBridge bridge;
  queue->hold();
  bridge.submit(*queue, [] { throw std::runtime_error("the cause"); });
  bridge.submit(*queue, [] { throw std::runtime_error("its consequence"); });
  bridge.sync(*queue);
  queue->resume();
  queue->finish();
  CHECK(kgen_bridge_wait(bridge) == KGEN_ERROR_TASK);
  CHECK(lastErrorHas("the cause"));
}

TEST_CASE("shutdown finishes the work, clears the failure and allows a restart") {
  auto queue = makeQueue();
  TestBridge bridge;
  int runs = 0;
  for (int round = 1; round <= 3; ++round) {
    queue->filler();
    bridge.submit(*queue, [&] {
      ++runs;
      throw std::runtime_error("forgotten");
    });
    REQUIRE_OK(kgen_bridge_shutdown(bridge));
    CHECK(runs == round);
    CHECK(kgen_bridge_check(bridge) == KGEN_OK);
    CHECK(workersLeave());
  }
  queue->finish();
}

TEST_CASE("a task or a drain can shut the bridge down, but not wait for it") {
  struct Inside {
    void operator()() {
      statuses = {kgen_bridge_shutdown(bridge), kgen_bridge_wait(bridge),
                  kgen_bridge_destroy(bridge)};
    }
    kgen_bridge *bridge = nullptr;
    std::vector<kgen_status> statuses;
  } inTask, inDrain;
  auto queue = makeQueue();
  TestBridge bridge([&](kgen_bridge_options &options) {
    options.idle_milliseconds = 3'600'000;
    options.drain_user = &inDrain;
    options.drain = [](void *inside, int64_t) {
      (*static_cast<Inside *>(inside))();
      return KGEN_OK;
    };
  });
  inTask.bridge = inDrain.bridge = bridge;
  bool laterTaskRan = false;
  queue->hold();
  bridge.submit(*queue, std::ref(inTask));
  bridge.sync(*queue);
  bridge.submit(*queue, [&] { laterTaskRan = true; });
  queue->resume();
  queue->finish();
  REQUIRE_OK(kgen_bridge_wait(bridge));

  std::vector expected{KGEN_OK, KGEN_ERROR_STATE, KGEN_ERROR_STATE};
  CHECK(inTask.statuses == expected);
  CHECK(inDrain.statuses == expected);
  CHECK(laterTaskRan);
  CHECK(workersLeave());
}

TEST_CASE("workers have names, and leave with their queue or when idle") {
  int idleMilliseconds = 3'600'000;
  SUBCASE("released") {}
  SUBCASE("idle") { idleMilliseconds = 20; }
  auto queue = makeQueue();
  TestBridge bridge(
      [&](kgen_bridge_options &options) { options.idle_milliseconds = idleMilliseconds; });
  for (int round = 0; round < 2; ++round) {
    int workers = 0;
    bridge.submit(*queue, [&] { workers = workerCount(); });
    queue->finish();
    REQUIRE_OK(kgen_bridge_wait(bridge));
    CHECK(workers >= (bridge.modeOf(*queue) == KGEN_BRIDGE_L0 ? 2 : 1));
    if (idleMilliseconds > 20)
      REQUIRE_OK(kgen_bridge_release(bridge, queue->handle()));
    CHECK(workersLeave());
  }
}

TEST_CASE("four threads race a loop of shutdowns over 100,000 edges" *
          doctest::test_suite("long")) {
  constexpr int rounds = 100'000 / 4 / 2;
  struct Racer {
    std::unique_ptr<TestQueue> queue = makeQueue();
    int *count = queue->hostCell();
    int *seen = queue->hostCell();
    int failedCalls = 0;
    int overtaken = 0;
  } racers[4];
  TestBridge bridge;

  // Each task must find that the queue copied the count after the task before it.
  kgen_bridge_task task = [](void *user) {
    auto &racer = *static_cast<Racer *>(user);
    racer.overtaken += *racer.seen != *racer.count;
    ++*racer.count;
    return KGEN_OK;
  };
  std::atomic<int> racing{4};
  std::vector<std::thread> threads;
  for (Racer &racer : racers)
    threads.emplace_back([&] {
      for (int round = 0; round < rounds; ++round) {
        racer.failedCalls += kgen_bridge_submit(bridge, racer.queue->handle(), task, &racer) != 0;
        racer.failedCalls += kgen_bridge_sync(bridge, racer.queue->handle(), 0) != 0;
        racer.queue->copy(racer.seen, racer.count);
        // SYCL's cost for a host task grows with the number that are waiting.
        if (round % 10 == 0)
          racer.queue->finish();
      }
      --racing;
    });
  int shutdowns = 0;
  for (; racing > 0; ++shutdowns) {
    CHECK(kgen_bridge_shutdown(bridge) == KGEN_OK);
    std::this_thread::sleep_for(200us);
  }
  for (std::thread &thread : threads)
    thread.join();

  MESSAGE(shutdowns, " shutdowns");
  for (Racer &racer : racers) {
    racer.queue->finish();
    CHECK(racer.failedCalls == 0);
    CHECK(racer.overtaken == 0);
    CHECK(*racer.seen == rounds);
  }
}
