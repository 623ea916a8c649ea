// Splits a launch's groups into tasks.
#include "runtime/cpu/Cpu.h"

#include <cfenv>

namespace {

/// Rounds to nearest, keeps subnormals and masks exceptions, then restores the caller's mode.
class DefaultFloatMode {
public:
  DefaultFloatMode(const DefaultFloatMode &) = delete;
  DefaultFloatMode &operator=(const DefaultFloatMode &) = delete;

#if defined(__x86_64__)
  DefaultFloatMode() : saved(get()) {
    if ((saved & ~exceptionFlags) != standard)
      set(standard);
  }
  ~DefaultFloatMode() {
    if (get() != saved)
      set(saved);
  }

private:
  static constexpr uint32_t standard = 0x1f80, exceptionFlags = 0x3f;
  static uint32_t get() {
    uint32_t mode = 0;
    __asm__ volatile("stmxcsr %0" : "=m"(mode) : : "memory");
    return mode;
  }
  static void set(uint32_t mode) { __asm__ volatile("ldmxcsr %0" : : "m"(mode) : "memory"); }
  uint32_t saved;
#elif defined(__aarch64__)
  DefaultFloatMode() {
    __asm__ volatile("mrs %0, fpcr" : "=r"(saved) : : "memory");
    if (saved != 0)
      set(0);
  }
  ~DefaultFloatMode() {
    if (saved != 0)
      set(saved);
  }

private:
  static void set(uint64_t mode) { __asm__ volatile("msr fpcr, %0" : : "r"(mode) : "memory"); }
  uint64_t saved = 0;
#else
  DefaultFloatMode() {
    std::fegetenv(&saved);
    std::fesetenv(FE_DFL_ENV);
  }
  ~DefaultFloatMode() { std::fesetenv(&saved); }

private:
  std::fenv_t saved;
#endif
};

struct HostJob {
  kgen_host_function function;
  const uint64_t *slots;
  int64_t groups;
  int64_t tasks;

  int64_t firstGroup(int64_t task) const {
    int64_t larger = groups % tasks;
    return task * (groups / tasks) + (task < larger ? task : larger);
  }

  static void runTask(void *closure, int64_t task) {
    const HostJob &job = *static_cast<const HostJob *>(closure);
    DefaultFloatMode mode;
    job.function(job.slots, job.firstGroup(task), job.firstGroup(task + 1));
  }
};

int64_t taskCount(int64_t groups, int64_t nanoseconds, const kgen_threads *threads) {
  // Several times what it costs to hand a task to a spinning thread and fetch its results.
  constexpr int64_t defaultTaskNanoseconds = 3000;
  // Long jobs are cut finer than the thread count, so that a late or slow thread holds up less.
  constexpr int64_t mostTasksPerThread = 4, fineTaskNanoseconds = 50000;
  if (!threads || threads->count < 2)
    return 1;
  int64_t least =
      threads->min_task_nanoseconds > 0 ? threads->min_task_nanoseconds : defaultTaskNanoseconds;
  int64_t tasks = nanoseconds / least;
  if (tasks > threads->count) {
    int64_t each = nanoseconds / threads->count / (least + fineTaskNanoseconds);
    tasks = threads->count * (each < 1 ? 1 : each > mostTasksPerThread ? mostTasksPerThread : each);
  }
  return tasks < 1 ? 1 : tasks > groups ? groups : tasks;
}

} // namespace

namespace kgen::runtime {
inline namespace KGEN_ABI_NAMESPACE {

KGEN_WEAK void runOnHost(kgen_host_function function, const uint64_t *slots, int64_t groups,
                         int64_t nanoseconds, const kgen_threads *threads) {
  HostJob job = {function, slots, groups, taskCount(groups, nanoseconds, threads)};
  if (job.tasks > 1) {
    threads->parallel_for(threads->user, job.tasks, HostJob::runTask, &job);
    return;
  }
  DefaultFloatMode mode;
  function(slots, 0, groups);
}

} // namespace KGEN_ABI_NAMESPACE
} // namespace kgen::runtime
