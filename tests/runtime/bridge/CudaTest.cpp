// The bridge on a CUDA stream. It needs a driver to run, and no toolkit to build.
#include "runtime/cuda/Driver.h"
#include "tests/runtime/bridge/TestQueue.h"

#include <cstdio>
#include <cstdlib>
#include <dlfcn.h>

using namespace kgen::test;

namespace {

template <class... Arguments>
int driverCall(const char *name, Arguments... arguments) {
  const auto *driver = kgen::runtime::cuda();
  if (!driver) {
    std::printf("skipped: %s\n", kgen_last_error());
    std::exit(77);
  }
  return reinterpret_cast<int (*)(Arguments...)>(dlsym(driver->library, name))(arguments...);
}

#define CU(...) REQUIRE(driverCall(__VA_ARGS__) == 0)

/// Host memory and graphs last as long as the process.
class CudaQueue : public TestQueue {
public:
  CudaQueue() {
    CU("cuDevicePrimaryCtxRetain", &context, 0);
    enter();
    CU("cuStreamCreate", &stream, /*CU_STREAM_NON_BLOCKING*/ 1);
    CU("cuMemAlloc_v2", &scratch, fillerBytes);
    CU("cuMemHostAlloc", &nextHostCell, size_t{4096}, 0);
    // The driver loads its own kernels on first use, which can wait for a stalled stream.
    filler();
    copy(deviceCell(), hostCell());
    finish();
  }
  ~CudaQueue() override {
    driverCall("cuStreamDestroy_v2", stream);
    driverCall("cuMemFree_v2", scratch);
  }

  kgen_bridge_queue handle() override {
    enter();
    return kgen_bridge_cuda_stream(stream);
  }
  int *hostCell() override { return new (nextHostCell++) int(0); }
  int *deviceCell() override { return scratch + deviceCells++; }
  void copy(int *to, const int *from) override {
    // Between two host cells, the driver would copy at once, out of the stream's order.
    int *staging = scratch + reservedCells - 1;
    CU("cuMemcpyAsync", staging, from, sizeof *to, stream);
    CU("cuMemcpyAsync", to, staging, sizeof *to, stream);
  }
  void filler() override {
    CU("cuMemsetD32Async", scratch + reservedCells, 0, fillerBytes / sizeof(int) - reservedCells,
       stream);
  }
  void hold() override {
    held = hostCell();
    CU("cuStreamWaitValue32_v2", stream, held, 1, /*CU_STREAM_WAIT_VALUE_GEQ*/ 0);
  }
  void resume() override { __atomic_store_n(held, 1, __ATOMIC_SEQ_CST); }
  void finish() override { CU("cuStreamSynchronize", stream); }
  std::function<void()> record(const std::function<void()> &enqueue) override {
    void *graph = nullptr, *executable = nullptr;
    CU("cuStreamBeginCapture_v2", stream, /*CU_STREAM_CAPTURE_MODE_GLOBAL*/ 0);
    enqueue();
    CU("cuStreamEndCapture", stream, &graph);
    CU("cuGraphInstantiateWithFlags", &executable, graph, 0ULL);
    return [this, executable] { CU("cuGraphLaunch", executable, stream); };
  }

  void *stream = nullptr;

private:
  void enter() const { CU("cuCtxSetCurrent", context); }

  static constexpr size_t fillerBytes = size_t{256} << 20;
  static constexpr size_t reservedCells = 1024;
  void *context = nullptr;
  int *scratch = nullptr;
  int deviceCells = 0;
  int *nextHostCell = nullptr;
  int *held = nullptr;
};

} // namespace

std::unique_ptr<TestQueue> kgen::test::makeQueue() { return std::make_unique<CudaQueue>(); }

// It ruins the context, so it runs in a process of its own.
TEST_CASE("a fault on the device ends the waits with an error" * doctest::test_suite("fault")) {
  CudaQueue queue;
  TestBridge bridge;
  void *module = nullptr, *function = nullptr;
  CU("cuModuleLoadData", &module,
     ".version 7.0\n.target sm_80\n.address_size 64\n.visible .entry fault() { trap; }");
  CU("cuModuleGetFunction", &function, module, "fault");
  queue.hold();
  REQUIRE(kgen::runtime::cuda()->cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, queue.stream,
                                                nullptr, nullptr) == 0);
  bridge.submit(queue, [] {});
  bridge.sync(queue);
  queue.resume();
  CHECK(kgen_bridge_wait(bridge) == KGEN_ERROR_DEVICE_LOST);
}
