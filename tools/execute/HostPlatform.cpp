// This process's own memory and threads.
#include "compiler/support/Error.h"
#include "runtime/cpu/Cpu.h"
#include "tools/execute/Platform.h"

#include "llvm/ADT/StringRef.h"
#include "llvm/TargetParser/Host.h"

#include <cstdlib>

namespace kgen {
namespace {

constexpr int64_t multiplyAddRounds = 20000;
/// Enough independent sums to fill two pipelines of any depth in use.
constexpr int chainCount = 12;

template <int lanes>
[[gnu::always_inline]] inline int64_t multiplyAdd() {
  typedef float Vector __attribute__((vector_size(lanes * sizeof(float))));
  volatile float seed = 0.5F;
  Vector factor = Vector{} + seed, sums[chainCount];
  for (Vector &sum : sums)
    sum = Vector{} + seed;
  for (int64_t round = 0; round < multiplyAddRounds; ++round)
#pragma GCC unroll 12
    for (Vector &sum : sums)
      sum = sum * factor + factor;
  for (const Vector &sum : sums)
    for (int lane = 0; lane < lanes; ++lane)
      seed = sum[lane];
  return multiplyAddRounds * chainCount * lanes;
}

#ifdef __x86_64__
[[gnu::target("avx512f")]] int64_t multiplyAddAvx512() { return multiplyAdd<16>(); }
[[gnu::target("avx2,fma")]] int64_t multiplyAddAvx2() { return multiplyAdd<8>(); }
#endif

/// Keeps the widest vector units busy, and gives the number of multiply-adds done.
int64_t multiplyAddWidest() {
#ifdef __x86_64__
  if (runtime::cpuMeets(KGEN_NEEDS_AVX512))
    return multiplyAddAvx512();
  if (runtime::cpuMeets(KGEN_NEEDS_AVX2))
    return multiplyAddAvx2();
#endif
  return multiplyAdd<4>();
}

class HostPlatform final : public Platform {
public:
  explicit HostPlatform(int threadCount) {
    kgen_pool *made = nullptr;
    kgen_status status = kgen_pool_create(threadCount, &made);
    if (status == KGEN_ERROR_RESOURCES)
      throw InputError(std::string(kgen_last_error()) +
                       ", as at a limit on memory or on processes. Give fewer --threads");
    check(status);
    pool.reset(made);
    threads = kgen_pool_threads(made);
    info.name = llvm::sys::getHostCPUName().str();
    info.details = std::to_string(threads->count) + (threads->count == 1 ? " thread" : " threads");
    for (auto [requirement, name] : {std::pair{KGEN_NEEDS_AMX_BF16, "amx"},
                                     {KGEN_NEEDS_AVX512_BF16, "avx512bf16"},
                                     {KGEN_NEEDS_AVX512, "avx512"},
                                     {KGEN_NEEDS_AVX2, "avx2"},
                                     {KGEN_NEEDS_X86_64, "baseline"},
                                     {KGEN_NEEDS_NEON, "neon"}})
      if (runtime::cpuMeets(requirement))
        info.details += std::string(", ") + name;
  }

  kgen_device *openDevice() override { return nullptr; }
  kgen_queue queue(kgen_device *) override { return {nullptr, nullptr, threads, 0}; }
  void finish() override {}

  Memory allocate(size_t bytes) override {
    void *memory = nullptr;
    if (posix_memalign(&memory, memoryAlignment, bytes) != 0)
      throw InputError("out of memory: cannot allocate " + std::to_string(bytes) + " bytes");
    return {static_cast<std::byte *>(memory), [](std::byte *data) { std::free(data); }};
  }
  void upload(std::byte *destination, const std::byte *source, size_t bytes) override {
    std::memcpy(destination, source, bytes);
  }
  void download(std::byte *destination, const std::byte *source, size_t bytes) override {
    std::memcpy(destination, source, bytes);
  }

  Recording record(const Work &enqueue, int64_t count) override {
    return [enqueue, count] {
      return secondsFor([&] {
        for (int64_t i = 0; i < count; ++i)
          enqueue();
      });
    };
  }
  int64_t longestRecording() const override { return INT32_MAX; }

  void enqueueCopy(std::byte *destination, const std::byte *source, size_t bytes) override {
    onEachThread([&](size_t index) {
      size_t first = bytes * index / threads->count, end = bytes * (index + 1) / threads->count;
      std::memcpy(destination + first, source + first, end - first);
    });
  }
  size_t shortestTimedCopy() const override {
    return threads->count == 1 ? 8 << 10 : size_t{128 << 10} * threads->count;
  }

  double multiplyAddsPerSecond() override {
    int64_t each = multiplyAddWidest();
    auto work = [&] { onEachThread([](size_t) { multiplyAddWidest(); }); };
    return static_cast<double>(each * threads->count) / timeTrials(*this, work, 0.02).front();
  }

private:
  template <class Task>
  void onEachThread(Task task) {
    if (threads->count == 1)
      return task(0);
    auto call = [](void *closure, int64_t index) { (*static_cast<Task *>(closure))(index); };
    threads->parallel_for(threads->user, threads->count, call, &task);
  }

  std::unique_ptr<kgen_pool, decltype(&kgen_pool_destroy)> pool{nullptr, kgen_pool_destroy};
  const kgen_threads *threads;
};

} // namespace

std::unique_ptr<Platform> openHost(int threads) { return std::make_unique<HostPlatform>(threads); }

} // namespace kgen
