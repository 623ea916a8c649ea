#include "runtime/core/SharedLibrary.h"
#include "tests/runtime/CountAllocations.h"
#include "tests/runtime/FakeKernel.h"
#include "tests/runtime/Forked.h"

#include <algorithm>

using namespace fake;
using namespace std::chrono_literals;

namespace {

struct SharedPool {
  SharedPool() {
    REQUIRE_OK(kgen_pool_create(3, &pool));
    REQUIRE_OK(call.pack(KGEN_CPU));
  }
  SharedPool(const SharedPool &) = delete;
  ~SharedPool() { kgen_pool_destroy(pool); }

  bool runs() {
    std::ranges::fill(call.y, 0.0F);
    kgen_queue queue = {nullptr, nullptr, kgen_pool_threads(pool), 0};
    return call.run(KGEN_CPU, &queue) == KGEN_OK && call.isRight();
  }
  bool runsAndEnds() {
    bool right = runs() && runs();
    kgen_pool_destroy(pool);
    return right;
  }
  void parallelFor(int64_t tasks, kgen_task task, void *closure) const {
    const kgen_threads *threads = kgen_pool_threads(pool);
    threads->parallel_for(threads->user, tasks, task, closure);
  }
  /// Ends only if three threads take part.
  bool hasThreeThreads() const {
    std::atomic<int> arrived = 0;
    auto meet = [](void *count, int64_t) {
      auto &here = *static_cast<std::atomic<int> *>(count);
      for (++here; here < 3;)
        std::this_thread::yield();
    };
    parallelFor(3, meet, &arrived);
    return arrived == 3;
  }

  kgen_pool *pool = nullptr;
  Kernel kernel{{variant(KGEN_CPU, "plain")}};
  Call call{kernel, 1001};
};

} // namespace

TEST_CASE_FIXTURE(SharedPool, "a child can use and destroy a pool whose workers were asleep") {
  std::this_thread::sleep_for(20ms);
  CHECK(inChild([&] { return runsAndEnds(); }) == "true");
  CHECK(inChild([&] { return kgen_pool_destroy(pool), true; }) == "true");
  CHECK(hasThreeThreads());
}

TEST_CASE_FIXTURE(SharedPool, "a child can use and destroy a pool that was in a job") {
  Checkpoint inTask;
  std::thread caller([&] {
    parallelFor(5, [](void *at, int64_t) { static_cast<Checkpoint *>(at)->hold(); }, &inTask);
  });
  inTask.awaitArrival();
  CHECK(inChild([&] { return runsAndEnds(); }) == "true");
  inTask.open();
  caller.join();
  CHECK(runs());
}

TEST_CASE_FIXTURE(SharedPool, "a fork may come at any point of other threads' work") {
  Meanwhile jobs([&] {
    parallelFor(3, [](void *, int64_t) {}, nullptr);
    std::this_thread::sleep_for(200us); // The workers are then just falling asleep.
  });
  Meanwhile otherPools([] {
    kgen_pool *other = nullptr;
    kgen_pool_create(1, &other);
    kgen_pool_destroy(other);
  });
  Meanwhile handlers([] { kgen_set_notice_handler(nullptr, nullptr); });
  for (int round = 0; round < 200; ++round)
    REQUIRE(inChild([&] { return runsAndEnds(); }) == "true");
}

TEST_CASE_FIXTURE(SharedPool, "a child is told once that it works alone, and allocates nothing") {
  CHECK(inChild([&] {
          Notices notices;
          return runs() && runs() && notices.size() == 1 && contains(notices[0], "fork");
        }) == "true");
  CHECK(inChild([&] { return allocationsOf([&] { runs(); }) == 0; }) == "true");
}

TEST_CASE_FIXTURE(SharedPool, "a child's own pool has threads, and its child inherits that") {
  CHECK(inChild([&] {
          return runsAndEnds() && kgen_pool_create(3, &pool) == KGEN_OK && hasThreeThreads() &&
                 inChild([&] { return runsAndEnds(); }) == "true" && runsAndEnds();
        }) == "true");
  CHECK(inChild([&] { return runs() && inChild([&] { return runsAndEnds(); }) == "true"; }) ==
        "true");
}

TEST_CASE("a child does not wait for a driver that another thread was opening") {
  struct Table {};
  static Checkpoint opening;
  static const pid_t parent = getpid();
  auto driver = kgen::runtime::openOnce<Table, +[](Table &) {
    if (getpid() == parent)
      opening.hold();
    return true;
  }>;
  std::thread opener(driver);
  opening.awaitArrival();
  CHECK(inChild([&] { return driver() != nullptr; }) == "true");
  opening.open();
  opener.join();
}
