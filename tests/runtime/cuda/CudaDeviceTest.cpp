#include "runtime/cuda/Driver.h"
#include "tests/runtime/CountAllocations.h"
#include "tests/runtime/FakeKernel.h"
#include "tests/runtime/Forked.h"
#include "tests/runtime/cuda/MockCuda.h"

#include <thread>

using namespace fake;

namespace {

void execute(const std::string &name, unsigned groups, void **arguments) {
  uint64_t slots[SlotCount] = {};
  for (int i = 0; i < (name == "pack" ? 2 : SlotCount); ++i)
    std::memcpy(&slots[i], arguments[i], i == Scale ? 4 : 8);
  for (const kgen_entry &entry : entries)
    if (name == entry.name)
      entry.function(slots, 0, groups);
}

struct Gpu {
  Gpu() {
    mockCuda = {};
    mockCuda.execute = execute;
    mockCuda.argumentCount = [](const std::string &) { return SlotCount; };
  }
  Gpu(const Gpu &) = delete;
  ~Gpu() {
    kgen_device_close(queue.device);
    CHECK(mockCuda.liveObjects == 0);
    CHECK(mockCurrentContext() == nullptr);
  }

  void open() { REQUIRE_OK(kgen_cuda_open_primary(0, &queue.device)); }
  void start() {
    open();
    REQUIRE_OK(kgen_load(&kernel, queue.device));
    REQUIRE_OK(call.pack(KGEN_CUDA, &queue));
    mockCuda.launches.clear();
  }
  kgen_status run() { return call.run(KGEN_CUDA, &queue); }

  Notices notices;
  Kernel kernel{
      {variant(KGEN_CUDA, "sm90", 90), variant(KGEN_CUDA, "sm80", 80), variant(KGEN_CPU, "plain")}};
  Call call{kernel, 5};
  int stream = 0;
  kgen_queue queue = {nullptr, &stream, nullptr, 0};
};

} // namespace

TEST_CASE_FIXTURE(Gpu, "a plan's launches go to the caller's stream") {
  start();
  REQUIRE_OK(kgen_load(&kernel, queue.device));
  CHECK(mockCuda.loadedCode == std::vector<std::string>{"sm90"});
  REQUIRE_OK(run());
  CHECK(call.isRight());
  REQUIRE(mockCuda.launches.size() == 2);
  auto partial = mockCuda.launches[0], finalize = mockCuda.launches[1];
  CHECK((partial.entry == "partial" && partial.groups == 20 && partial.threads == 32));
  CHECK((finalize.entry == "finalize" && finalize.groups == 5 && finalize.threads == 64));
  CHECK((partial.stream == &stream && finalize.stream == &stream));
  CHECK((!partial.startsEarly && finalize.startsEarly));

  call.args.tokens = 0;
  REQUIRE_OK(run());
  call.args.tokens = int64_t{1} << 32; // In pairs, one group too many.
  CHECK_FAILS(run(), KGEN_ERROR_ARGUMENT, "more groups");
  CHECK(mockCuda.launches.size() == 2);
}

TEST_CASE_FIXTURE(Gpu, "the variant follows the compute capability") {
  SUBCASE("Ampere") {
    mockCuda.major = 8;
    start();
    REQUIRE_OK(run());
    CHECK(lastVariant() == "sm80");
    CHECK(notices.empty());
  }
  SUBCASE("Volta") {
    mockCuda.major = 7;
    open();
    CHECK_FAILS(kgen_load(&kernel, queue.device), KGEN_ERROR_UNAVAILABLE,
                "needs compute capability 8.0, and the device has 7.0");
  }
}

TEST_CASE_FIXTURE(Gpu, "code with clusters runs on its own hardware, in as many as fit") {
  Kernel clustered{{variant(KGEN_CUDA, "sm90a", 90), variant(KGEN_CUDA, "sm90", 90)}};
  Call own{clustered, 5};
  mockCuda.clusteredEntry = "partial";
  auto groupsLaunched = [&] {
    open();
    mockCuda.execute = nullptr;
    REQUIRE_OK(kgen_load(&clustered, queue.device));
    REQUIRE_OK(own.pack(KGEN_CUDA, &queue));
    REQUIRE_OK(own.run(KGEN_CUDA, &queue));
    return std::pair{mockCuda.launches.at(1).groups, mockCuda.launches.at(2).groups};
  };
  SUBCASE("Hopper") {
    mockCuda.residentClusters = 3;
    CHECK(groupsLaunched() == std::pair{24U, 5U});
    CHECK(lastVariant() == "sm90a");
  }
  SUBCASE("a later GPU") {
    mockCuda.major = 10;
    CHECK(groupsLaunched() == std::pair{20U, 5U});
    CHECK(lastVariant() == "sm90");
    CHECK(notices.empty());
  }
  SUBCASE("a share of Hopper that is too small") {
    mockCuda.residentClusters = 0;
    CHECK(groupsLaunched() == std::pair{20U, 5U});
    REQUIRE(notices.size() == 1);
    CHECK(contains(notices[0], "no room for a cluster of 8 groups; falling back to sm90"));
  }
}

TEST_CASE_FIXTURE(Gpu, "PTX that the driver refuses falls back, with one notice") {
  mockCuda.refusedCode = "sm90";
  start();
  REQUIRE_OK(run());
  REQUIRE_OK(run());
  CHECK(lastVariant() == "sm80");
  REQUIRE(notices.size() == 1);
  CHECK(contains(notices[0], "unsupported .version; falling back to sm80"));
}

TEST_CASE_FIXTURE(Gpu, "misuse and driver failures are statuses") {
  kgen_device *none = nullptr;
  CHECK_FAILS(kgen_cuda_open_primary(3, &none), KGEN_ERROR_UNAVAILABLE, "no CUDA device 3");
  CHECK_FAILS(kgen_cuda_open(nullptr, &none), KGEN_ERROR_ARGUMENT, "no CUDA context");
  open();
  CHECK_FAILS(run(), KGEN_ERROR_NOT_LOADED, "scale_load");
  CHECK_FAILS(call.run(KGEN_XPU, &queue), KGEN_ERROR_ARGUMENT, "the device is of cuda");
  CHECK_FAILS(call.run(KGEN_CPU, &queue), KGEN_ERROR_ARGUMENT, "host memory");
  REQUIRE_OK(kgen_load(&kernel, queue.device));
  REQUIRE_OK(call.pack(KGEN_CPU));
  CHECK_FAILS(run(), KGEN_ERROR_WEIGHT, "packed for cpu");
  REQUIRE_OK(call.pack(KGEN_CUDA, &queue));
  mockCuda.launchResult = 700;
  CHECK_FAILS(run(), KGEN_ERROR_DEVICE_LOST, "scale: cuLaunchKernel failed with CUDA_ERROR_MOCKED");
}

TEST_CASE_FIXTURE(Gpu, "any thread can launch, and keeps its own context") {
  start();
  std::thread([&] {
    int other = 0;
    kgen::runtime::cuda()->cuCtxPushCurrent(&other);
    CHECK(run() == KGEN_OK);
    CHECK(mockCurrentContext() == &other);
  }).join();
  CHECK(call.isRight());
}

TEST_CASE_FIXTURE(Gpu, "loading and launching do not disturb a capture") {
  mockCuda.capturing = true;
  mockCuda.argumentCount = [](const std::string &name) { return name == "pack" ? 2 : SlotCount; };
  mockCuda.isPageable = [](const void *) { return true; };
  start();
  REQUIRE_OK(call.run(KGEN_AUTO, &queue));
  CHECK(mockCuda.launches.size() == 2);
  CHECK(call.y[1] == 0);
}

TEST_CASE_FIXTURE(Gpu, "the choosing entry follows the memory") {
  start();
  REQUIRE_OK(call.run(KGEN_AUTO, &queue));
  CHECK(lastVariant() == "sm90");
  mockCuda.isPageable = [&](const void *address) { return address == call.x; };
  CHECK_FAILS(call.run(KGEN_AUTO, &queue), KGEN_ERROR_ARGUMENT, "'x' is in plain host memory");
  mockCuda.isPageable = [](const void *) { return true; };
  REQUIRE_OK(call.pack(KGEN_AUTO, &queue));
  REQUIRE_OK(call.run(KGEN_AUTO, &queue));
  CHECK(lastVariant() == "plain");
}

TEST_CASE_FIXTURE(Gpu, "a CUDA launch allocates nothing") {
  start();
  mockCuda.recordsLaunches = false;
  int failures = 0;
  CHECK(allocationsOf([&] { failures = run() + call.run(KGEN_AUTO, &queue); }) == 0);
  CHECK(failures == 0);
}

TEST_CASE_FIXTURE(Gpu, "a child of fork() is refused its parent's device, and spares it") {
  start();
  mockCuda.isPageable = [](const void *) -> bool { std::abort(); };
  int live = mockCuda.liveObjects;
  CHECK(inChild([&] {
          for (kgen_status status :
               {run(), call.run(KGEN_AUTO, &queue), call.pack(KGEN_AUTO, &queue),
                kgen_run_variant(&kernel, kernel.variants, nullptr, &call.args, &queue),
                kgen_load(&kernel, queue.device),
                kgen_load_variant(&kernel, kernel.variants + 1, queue.device)})
            if (status != KGEN_ERROR_STATE)
              return false;
          kgen_device_close(queue.device);
          return contains(kgen_last_error(), "fork") && mockCuda.liveObjects == live;
        }) == "true");
  CHECK(inChild([&] {
          return mockCuda.isPageable = nullptr, start(), run() == KGEN_OK && call.isRight();
        }) == "true");
  CHECK(run() == KGEN_OK);
}
