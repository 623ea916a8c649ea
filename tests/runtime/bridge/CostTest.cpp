// The simulator has a C++ library of its own, so only the bridge's allocations are counted here.
#include "tests/runtime/bridge/CommandListQueue.h"

#include <cstdlib>
#include <sys/resource.h>

using namespace kgen::test;

static std::atomic<long> allocations{0};

void *operator new(size_t bytes) {
  ++allocations;
  return std::malloc(bytes);
}
void operator delete(void *pointer) noexcept { std::free(pointer); }
void operator delete(void *pointer, size_t) noexcept { std::free(pointer); }

TEST_CASE("a warm bridge allocates nothing, and an idle one never wakes") {
  CommandListQueue queue;
  TestBridge bridge([](kgen_bridge_options &options) {
    options.ring_slots = 128;
    options.idle_milliseconds = 3'600'000;
  });
  auto step = [&] {
    int failures = 0;
    for (int layer = 0; layer < 60; ++layer) {
      failures +=
          kgen_bridge_submit(bridge, queue.handle(), [](void *) { return KGEN_OK; }, nullptr);
      failures += kgen_bridge_sync(bridge, queue.handle(), 0);
    }
    return failures + kgen_bridge_wait(bridge);
  };
  long cold = allocations;
  REQUIRE(step() == 0);
  long warm = allocations;
  int failures = step() + step() + step();
  long later = allocations;
  CHECK(warm > cold);
  CHECK(later == warm);
  CHECK(failures == 0);

  allowTime();
  rusage before{}, after{};
  getrusage(RUSAGE_SELF, &before);
  std::this_thread::sleep_for(300ms);
  getrusage(RUSAGE_SELF, &after);
  // A poll would sleep hundreds of times, and a spin would use all of the time.
  CHECK(after.ru_nvcsw - before.ru_nvcsw < 10);
  auto microseconds = [](timeval time) { return time.tv_sec * 1'000'000 + time.tv_usec; };
  CHECK(microseconds(after.ru_utime) - microseconds(before.ru_utime) < 30'000);
}
