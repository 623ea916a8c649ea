// The calling thread's cost of the bridge's two edges, and the CPU that an idle bridge uses.
//   bridge_bench [--simulate[=bmg]]
#include "examples/hybrid_decode/Gpu.h"
#include "runtime/cuda/Driver.h"

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <functional>
#include <thread>

namespace {

using Clock = std::chrono::steady_clock;
constexpr int layers = 60, steps = 200;

class Samples {
public:
  template <class Call>
  void time(const Call &call) {
    auto start = Clock::now();
    check(call());
    microseconds.push_back(std::chrono::duration<double, std::micro>(Clock::now() - start).count());
  }
  void print(const char *name) {
    std::sort(microseconds.begin(), microseconds.end());
    std::printf("  %-28s median %6.2f us, 99th percentile %7.2f us\n", name,
                microseconds[microseconds.size() / 2],
                microseconds[microseconds.size() * 99 / 100]);
  }

private:
  std::vector<double> microseconds;
};

/// `driverCall` is the one call to the driver that an edge makes.
void measure(kgen_bridge_queue queue, const std::function<kgen_status()> &driverCall) {
  kgen_bridge *bridge = nullptr;
  check(kgen_bridge_create(nullptr, &bridge));
  kgen_bridge_task nothing = [](void *) { return KGEN_OK; };
  Samples submits, syncs, driverCalls, roundTrips;
  for (int step = 0; step < steps; ++step) {
    for (int layer = 0; layer < layers; ++layer) {
      submits.time([&] { return kgen_bridge_submit(bridge, queue, nothing, nullptr); });
      syncs.time([&] { return kgen_bridge_sync(bridge, queue, 0); });
      driverCalls.time(driverCall);
    }
    check(kgen_bridge_sync(bridge, queue, 0));
    check(kgen_bridge_wait(bridge));
    roundTrips.time([&] {
      check(kgen_bridge_submit(bridge, queue, nothing, nullptr));
      check(kgen_bridge_sync(bridge, queue, 0));
      return kgen_bridge_wait(bridge);
    });
  }
  submits.print("submit (aim: under 2)");
  syncs.print("sync (aim: under 10)");
  driverCalls.print("the driver's call in each");
  roundTrips.print("submit, sync and wait");

  std::clock_t before = std::clock();
  std::this_thread::sleep_for(std::chrono::seconds(1));
  std::printf("  an idle second costs the process %.3f ms of CPU\n",
              1e3 * static_cast<double>(std::clock() - before) / CLOCKS_PER_SEC);
  check(kgen_bridge_destroy(bridge));
}

void measureLevelZero() try {
  Gpu gpu;
  std::printf("l0 on %s%s\n", gpu.name.c_str(), gpu.simulated() ? ": SIMULATED figures" : "");
  measure(kgen_bridge_command_list(gpu.context, gpu.list), [&] {
    gpu.barrier();
    return KGEN_OK;
  });
  gpu.finish();
} catch (const NoGpu &) {
  std::puts("l0: skipped, as there is no Intel GPU; --simulate uses the simulator");
}

void measureCuda() {
  using kgen::runtime::checkCuda;
  const auto *cuda = kgen::runtime::cuda();
  if (!cuda) {
    std::printf("cuda: skipped: %s\n", kgen_last_error());
    return;
  }
  void *context = nullptr;
  check(checkCuda(cuda->cuDevicePrimaryCtxRetain(&context, 0), "cuDevicePrimaryCtxRetain"));
  check(checkCuda(cuda->cuCtxPushCurrent(context), "cuCtxPushCurrent"));
  std::puts("host functions on CUDA");
  measure(kgen_bridge_cuda_stream(nullptr), [&] {
    return checkCuda(cuda->cuLaunchHostFunc(nullptr, [](void *) {}, nullptr), "cuLaunchHostFunc");
  });
}

} // namespace

int main(int count, char **arguments) try {
  std::string flag = count == 2 ? arguments[1] : "";
  if (flag == "--simulate" || flag == "--simulate=cpu" || flag == "--simulate=bmg") {
    setenv("KGEN_SIM_DEVICE", flag == "--simulate=bmg" ? "bmg" : "cpu", 1);
    setenv("ZE_ENABLE_ALT_DRIVERS", KGEN_SIMULATOR, 1);
  } else if (count > 1) {
    std::fputs("usage: bridge_bench [--simulate[=bmg]]\n", stderr);
    return 2;
  }
  measureLevelZero();
  measureCuda();
  return 0;
} catch (const std::exception &error) {
  std::fprintf(stderr, "bridge_bench: %s\n", error.what());
  return 1;
}
