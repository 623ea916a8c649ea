// A thread pool for short jobs that come in bursts.
#include "runtime/core/Device.h"

#include <chrono>
#include <condition_variable>

#include <pthread.h>
#include <sched.h>

using namespace kgen::runtime;

namespace {

void pauseCore() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  __asm__ volatile("yield");
#endif
}

/// The caller takes tasks too, and waits only for tasks that others have begun. So a sleeping or
/// descheduled worker never delays a job.
class Pool {
public:
  Pool() = default;
  Pool(const Pool &) = delete;
  Pool &operator=(const Pool &) = delete;

  ~Pool() {
    {
      std::lock_guard lock(sleepMutex);
      stopping = true;
    }
    wake.notify_all();
    for (pthread_t worker : items(workers.get(), workerCount))
      pthread_join(worker, nullptr);
  }

  kgen_status start(int32_t count) {
    hook = {parallelFor, this, count, 0};
    workers = makeArray<pthread_t>(count);
    if (!workers)
      return outOfMemory();
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, stackBytes);
    int error = 0;
    while (workerCount < count - 1 &&
           (error = pthread_create(&workers[workerCount], &attributes, work, this)) == 0)
      pthread_setname_np(workers[workerCount++], "kgen-pool");
    pthread_attr_destroy(&attributes);
    if (error != 0)
      return kgen_fail(KGEN_ERROR_RESOURCES, "cannot start thread %d of %d: %s", workerCount + 2,
                       count, std::strerror(error));
    return KGEN_OK;
  }

  /// In a child of fork(), gives up the workers and whatever job they had. True the first time.
  bool carryOnAloneIfForked() {
    return Handles::adopt(this, [this] {
      busy = true; // For good.
      workerCount = 0;
      new (&sleepMutex) std::mutex;
      new (&wake) std::condition_variable;
    });
  }

  kgen_threads hook = {};

private:
  static constexpr size_t stackBytes = size_t{8} << 20;
  static constexpr std::chrono::microseconds spinTime{200};

  static void parallelFor(void *user, int64_t count, kgen_task function, void *argument) {
    Pool &pool = *static_cast<Pool *>(user);
    if (pool.carryOnAloneIfForked())
      kgen_notify("a pool has no threads after fork(), so its callers work alone: create another");
    // A second caller does its own work rather than wait.
    if (pool.busy.exchange(true, std::memory_order_acquire)) {
      for (int64_t i = 0; i < count; ++i)
        function(argument, i);
      return;
    }
    pool.task = function;
    pool.closure = argument;
    pool.taskCount = count;
    pool.unfinished.store(count, std::memory_order_relaxed);
    pool.unclaimed.store(count);
    if (pool.sleepers.load() > 0) {
      std::lock_guard lock(pool.sleepMutex);
      pool.wake.notify_all();
    }
    pool.takeTasks();
    while (!spinUntil([&] { return pool.unfinished.load(std::memory_order_acquire) <= 0; })) {
    }
    pool.busy.store(false, std::memory_order_release);
  }

  /// The job's fields are read only after a claim, which keeps the job alive.
  void takeTasks() {
    for (int64_t left = unclaimed.load(std::memory_order_relaxed); left > 0;)
      if (unclaimed.compare_exchange_weak(left, left - 1, std::memory_order_acquire)) {
        task(closure, taskCount - left);
        unfinished.fetch_sub(1, std::memory_order_release);
        left = unclaimed.load(std::memory_order_relaxed);
      }
  }

  /// Gives up after spinTime. It yields now and then, in case threads outnumber cores.
  template <class Condition>
  static bool spinUntil(Condition holds) {
    constexpr int pausesBetweenYields = 128;
    std::chrono::steady_clock::time_point deadline;
    for (bool first = true;; first = false) {
      for (int i = 0; i < pausesBetweenYields; ++i) {
        if (holds())
          return true;
        pauseCore();
      }
      auto now = std::chrono::steady_clock::now();
      if (first)
        deadline = now + spinTime;
      else if (now > deadline)
        return false;
      sched_yield();
    }
  }

  static void *work(void *user) {
    Pool &pool = *static_cast<Pool *>(user);
    auto called = [&] { return pool.unclaimed.load() > 0 || pool.stopping; };
    while (!pool.stopping) {
      if (!spinUntil(called)) {
        // Any wake-up restarts the spin, since a job that has already ended suggests more to come.
        std::unique_lock lock(pool.sleepMutex);
        ++pool.sleepers;
        if (!called())
          pool.wake.wait(lock);
        --pool.sleepers;
      }
      pool.takeTasks();
    }
    return nullptr;
  }

  alignas(64) std::atomic<int64_t> unclaimed{0};
  kgen_task task = nullptr;
  void *closure = nullptr;
  int64_t taskCount = 0;
  std::atomic<bool> stopping{false};
  alignas(64) std::atomic<int64_t> unfinished{0};
  alignas(64) std::atomic<bool> busy{false};
  std::atomic<int32_t> sleepers{0};
  std::mutex sleepMutex;
  std::condition_variable wake;
  std::unique_ptr<pthread_t[]> workers;
  int32_t workerCount = 0;
};

} // namespace

KGEN_WEAK kgen_status kgen_pool_create(int32_t count, kgen_pool **pool) {
  constexpr int32_t mostThreads = 4096;
  if (!pool)
    return kgen_fail(KGEN_ERROR_ARGUMENT, "kgen_pool_create: `pool` is null");
  *pool = nullptr;
  if (count < 0 || count > mostThreads)
    return kgen_fail(KGEN_ERROR_ARGUMENT, "a pool has 1 to %d threads, not %d", mostThreads, count);
  if (count == 0) {
    cpu_set_t allowed;
    count = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
  }
  std::unique_ptr<Pool> made(new (std::nothrow) Pool);
  if (!made)
    return outOfMemory();
  KGEN_TRY(made->start(count));
  if (!Handles::add(made.get()))
    return outOfMemory();
  *pool = reinterpret_cast<kgen_pool *>(made.release());
  return KGEN_OK;
}

KGEN_WEAK const kgen_threads *kgen_pool_threads(kgen_pool *pool) {
  return pool ? &reinterpret_cast<Pool *>(pool)->hook : nullptr;
}

KGEN_WEAK void kgen_pool_destroy(kgen_pool *pool) {
  if (auto *ending = reinterpret_cast<Pool *>(pool)) {
    ending->carryOnAloneIfForked();
    Handles::remove(ending);
    delete ending;
  }
}
