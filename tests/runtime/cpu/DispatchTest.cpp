#include "runtime/cpu/Cpu.h"
#include "tests/runtime/CountAllocations.h"
#include "tests/runtime/FakeKernel.h"

#include <cfenv>
#include <thread>

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

using namespace fake;

namespace {

struct Pool {
  explicit Pool(int count) { REQUIRE_OK(kgen_pool_create(count, &pool)); }
  Pool(const Pool &) = delete;
  ~Pool() { kgen_pool_destroy(pool); }
  kgen_queue queue() const { return {nullptr, nullptr, kgen_pool_threads(pool), 0}; }
  kgen_pool *pool = nullptr;
};

/// An engine's hook. It runs the tasks backwards, and notes how many there were.
struct Hook {
  explicit Hook(int count) : threads{run, this, count, 0} {}
  static void run(void *self, int64_t tasks, kgen_task task, void *closure) {
    static_cast<Hook *>(self)->tasks = tasks;
    while (tasks-- > 0)
      task(closure, tasks);
  }
  kgen_threads threads;
  kgen_queue queue = {nullptr, nullptr, &threads, 0};
  int64_t tasks = 0;
};

struct Packed {
  Packed() { REQUIRE_OK(call.pack(KGEN_CPU)); }
  Kernel kernel{{variant(KGEN_CPU, "plain")}};
  Call call{kernel, 1001};
};

} // namespace

TEST_CASE_FIXTURE(Packed, "the hook is used only where it pays") {
  Hook hook(3);
  REQUIRE_OK(call.run(KGEN_CPU, &hook.queue));
  CHECK(hook.tasks == 3);
  CHECK(call.isRight());

  hook.tasks = 0;
  hook.threads.min_task_nanoseconds = 1000000;
  REQUIRE_OK(call.run(KGEN_CPU, &hook.queue));
  hook.threads.min_task_nanoseconds = 0;
  call.args.tokens = 9;
  REQUIRE_OK(call.run(KGEN_CPU, &hook.queue));
  CHECK(hook.tasks == 0);

  hook.threads.parallel_for = nullptr;
  CHECK_FAILS(call.run(KGEN_CPU, &hook.queue), KGEN_ERROR_ARGUMENT, "parallel_for is null");
}

TEST_CASE("every group runs once, however they are split") {
  auto count = [](const uint64_t *slots, int64_t first, int64_t end) {
    for (int64_t group = first; group < end; ++group)
      ++slot<int *>(slots, 0)[group];
  };
  for (int threads : {2, 5, 64})
    for (int64_t groups : {1, 2, 7, 100}) {
      Hook hook(threads);
      std::vector<int> runs(groups);
      auto address = reinterpret_cast<uint64_t>(runs.data());
      kgen::runtime::runOnHost(count, &address, groups, INT64_MAX, &hook.threads);
      CHECK(runs == std::vector<int>(groups, 1));
    }
}

#ifdef __x86_64__
TEST_CASE_FIXTURE(Packed, "a task ignores the caller's floating-point mode, and restores it") {
  call.x[0] = 0x1p-140F;
  call.x[3] = 1 + 0x1p-23F; // Times 5, it rounds.
  Hook hook(2);
  for (const kgen_queue *queue : {static_cast<kgen_queue *>(nullptr), &hook.queue}) {
    constexpr unsigned flushToZero = 0x8000, subnormalsAreZero = 0x40, roundUp = 0x4000;
    unsigned standard = _mm_getcsr(), odd = standard | flushToZero | subnormalsAreZero | roundUp;
    _mm_setcsr(odd);
    kgen_status status = call.run(KGEN_CPU, queue);
    unsigned after = _mm_getcsr();
    _mm_setcsr(standard);
    REQUIRE_OK(status);
    CHECK(after == odd);
    CHECK(call.y[0] == 0x1p-139F);
    CHECK(call.isRight());
  }
}

TEST_CASE("the feature check agrees with the compiler's") {
  using kgen::runtime::cpuMeets;
  CHECK(cpuMeets(KGEN_NEEDS_X86_64));
  CHECK(cpuMeets(KGEN_NEEDS_AVX2) == bool(__builtin_cpu_supports("avx2")));
  CHECK(cpuMeets(KGEN_NEEDS_AVX512) == bool(__builtin_cpu_supports("avx512vl")));
  CHECK(cpuMeets(KGEN_NEEDS_FAST_BF16_DOT) ==
        (__builtin_cpu_is("amd") && __builtin_cpu_supports("avx512bf16")));
  CHECK_FALSE(cpuMeets(KGEN_NEEDS_NEON));
}
#endif

TEST_CASE_FIXTURE(Packed, "a launch allocates nothing") {
  REQUIRE(allocationsOf([] {
            int *volatile seen = new int;
            delete seen;
          }) == 1);
  Pool pool(2);
  kgen_queue queue = pool.queue();
  int failures = 0;
  CHECK(allocationsOf([&] {
          for (int64_t tokens : {1, 9, 1001}) {
            call.args.tokens = tokens;
            failures += call.run(KGEN_CPU) + call.run(KGEN_AUTO, &queue) + call.pack(KGEN_CPU);
          }
        }) == 0);
  CHECK(failures == 0);
}

TEST_CASE("several callers can share a pool, asleep or awake") {
  Pool pool(3);
  const kgen_threads *threads = kgen_pool_threads(pool.pool);
  std::atomic<int> wrong = 0;
  auto caller = [&] {
    for (int job = 0; job < 3000; ++job) {
      std::vector<int> runs(job % 9);
      auto task = [](void *counts, int64_t index) { ++static_cast<int *>(counts)[index]; };
      threads->parallel_for(threads->user, std::ssize(runs), task, runs.data());
      wrong += runs != std::vector<int>(runs.size(), 1);
      if (job % 500 == 0)
        std::this_thread::sleep_for(std::chrono::milliseconds(2));
    }
  };
  std::thread other(caller);
  caller();
  other.join();
  CHECK(wrong == 0);
}

TEST_CASE("a pool's sleeping workers do take tasks") {
  Pool pool(3);
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
  std::atomic<int> arrived = 0;
  auto meet = [](void *count, int64_t) {
    auto &here = *static_cast<std::atomic<int> *>(count);
    for (++here; here < 3;)
      std::this_thread::yield();
  };
  const kgen_threads *threads = kgen_pool_threads(pool.pool);
  threads->parallel_for(threads->user, 3, meet, &arrived);
  CHECK(arrived == 3);
  kgen_pool *none = nullptr;
  CHECK_FAILS(kgen_pool_create(-1, &none), KGEN_ERROR_ARGUMENT, "not -1");
}
