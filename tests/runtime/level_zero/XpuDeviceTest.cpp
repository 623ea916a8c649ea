#include "tests/runtime/CountAllocations.h"
#include "tests/runtime/FakeKernel.h"
#include "tests/runtime/Forked.h"
#include "tests/runtime/level_zero/MockLevelZero.h"

#include <cmath>
#include <thread>

using namespace fake;
using Texts = std::vector<std::string>;

namespace {

void execute(const std::string &, const std::string &name, uint32_t groups, const uint64_t *slots) {
  for (const kgen_entry &entry : entries)
    if (name == entry.name)
      entry.function(slots, 0, groups);
}

struct Gpu {
  Gpu() {
    mockLevelZero = {};
    mockLevelZero.execute = execute;
  }
  Gpu(const Gpu &) = delete;
  ~Gpu() {
    kgen_device_close(queue.device);
    CHECK(mockLevelZero.liveObjects == 0);
  }

  /// Gives the name of the variant that runs.
  std::string start() {
    REQUIRE_OK(kgen_xpu_open(&handle, &handle, &queue.device));
    REQUIRE_OK(kgen_load(&kernel, queue.device));
    REQUIRE_OK(call.pack(KGEN_AUTO, &queue));
    mockLevelZero.commands.clear();
    REQUIRE_OK(call.run(KGEN_AUTO, &queue));
    CHECK(call.isRight());
    return lastVariant();
  }

  /// Makes the dpas variant's entry "whole" pass its last result through `spoil`.
  void spoilDpas(float (*spoil)(float)) {
    mockLevelZero.execute = [spoil](auto &code, auto &name, uint32_t groups,
                                    const uint64_t *slots) {
      execute(code, name, groups, slots);
      if (code == "dpas" && name == "whole") {
        float &last = output(slots, slot<int64_t>(slots, Tokens) - 1, width - 1);
        last = spoil(last);
      }
    };
  }

  void checkOneNotice(const char *text) {
    REQUIRE(notices.size() == 1);
    CHECK_MESSAGE(contains(notices[0], text), notices[0]);
  }

  Notices notices;
  Kernel kernel{{variant(KGEN_XPU, "dpas", KGEN_NEEDS_DPAS), variant(KGEN_XPU, "portable")}};
  Call call{kernel, 5};
  int handle = 0;
  kgen_queue queue = {nullptr, &handle, nullptr, 0};
};

} // namespace

TEST_CASE_FIXTURE(Gpu, "a barrier follows each launch, unless the list is in order") {
  start();
  CHECK(mockLevelZero.buildOptions == KGEN_XPU_BUILD_OPTIONS);
  CHECK(mockLevelZero.commands == Texts{"partial 20x32", "barrier", "finalize 5x64", "barrier"});
  mockLevelZero.commands.clear();
  queue.flags = KGEN_QUEUE_IN_ORDER;
  REQUIRE_OK(call.run(KGEN_XPU, &queue));
  CHECK(mockLevelZero.commands == Texts{"partial 20x32", "finalize 5x64"});
  queue.stream = nullptr;
  CHECK_FAILS(call.run(KGEN_XPU, &queue), KGEN_ERROR_ARGUMENT, "command list is null");
}

TEST_CASE_FIXTURE(Gpu, "dpas is used once it agrees with the portable variant") {
  spoilDpas([](float value) { return value * (1 + 1e-5F); });
  CHECK(start() == "dpas");
  CHECK(notices.empty());
  REQUIRE_OK(kgen_load(&kernel, queue.device));
  CHECK(mockLevelZero.builds == Texts{"spirv:dpas", "spirv:portable"});
}

TEST_CASE_FIXTURE(Gpu, "dpas that is wrong in any plan is refused") {
  SUBCASE("a lost product") {
    spoilDpas([](float) { return 0.0F; });
  }
  SUBCASE("NaN") {
    spoilDpas([](float) { return NAN; });
  }
  CHECK(start() == "portable");
  checkOneNotice("plan 'aligned' disagrees with the portable variant about 'y'");
  CHECK_FAILS(kgen_load_variant(&kernel, kernel.variants, queue.device), KGEN_ERROR_UNAVAILABLE,
              "disagrees");
}

TEST_CASE_FIXTURE(Gpu, "dpas cannot pass on the partial sums that the portable variant left") {
  kernel.owned[1].plan_count = 1;
  kgen_plan split = plans[0];
  split.max_tokens = INT64_MAX;
  kernel.owned[1].plans = &split;
  mockLevelZero.execute = [](auto &code, auto &name, uint32_t groups, const uint64_t *slots) {
    if (code != "dpas" || name != "partial")
      execute(code, name, groups, slots);
  };
  CHECK(start() == "portable");
  checkOneNotice("plan 'split' disagrees");
}

TEST_CASE_FIXTURE(Gpu, "dpas does not pass on a device that computes nothing") {
  mockLevelZero.execute = nullptr;
  REQUIRE_OK(kgen_xpu_open(&handle, &handle, &queue.device));
  CHECK_FAILS(kgen_load_variant(&kernel, kernel.variants, queue.device), KGEN_ERROR_UNAVAILABLE,
              "changes no output");
}

TEST_CASE_FIXTURE(Gpu, "dpas that does not build falls back, with the build log") {
  mockLevelZero.refusedCode = {"dpas"};
  CHECK(start() == "portable");
  checkOneNotice("undefined builtin; falling back to portable");
}

TEST_CASE_FIXTURE(Gpu, "dpas is never tried without 16-lane matrix units") {
  SUBCASE("Alchemist's have 8") { mockLevelZero.simdWidth = 8; }
  SUBCASE("the Max 1550VG has none") { mockLevelZero.dotProductFlags = 1; }
  CHECK(start() == "portable");
  CHECK(mockLevelZero.builds == Texts{"spirv:portable"});
  checkOneNotice("no 16-lane matrix units");
}

TEST_CASE_FIXTURE(Gpu, "the SIMD width decides if the driver is too old to report dpas") {
  mockLevelZero.dotProductFlags.reset();
  CHECK(start() == "dpas");
}

TEST_CASE_FIXTURE(Gpu, "only 16-lane engines get the variant that rounds in hardware") {
  kernel.owned[0] = variant(KGEN_XPU, "bf16", KGEN_NEEDS_BF16_CONVERSION);
  SUBCASE("with them") {
    CHECK(start() == "bf16");
    CHECK(mockLevelZero.builds == Texts{"spirv:bf16"});
  }
  SUBCASE("without them") {
    mockLevelZero.simdWidth = 8;
    CHECK(start() == "portable");
    CHECK(notices.empty());
  }
  SUBCASE("with a driver that lacks the extension") {
    mockLevelZero.refusedCode = {"bf16"};
    CHECK(start() == "portable");
    checkOneNotice("falling back to portable");
  }
}

TEST_CASE_FIXTURE(Gpu, "a variant that spills at SIMD width 8 is rebuilt with large registers") {
  kernel.owned[0] = variant(KGEN_XPU, "portable");
  kernel.variant_count = 1;
  mockLevelZero.simdWidth = 8;
  mockLevelZero.spillingEntries = {"finalize"};
  const kgen_binary native = {"dg2", "dg2", 3};
  Texts builds = {"spirv:portable"};
  bool enlarged = false;
  SUBCASE("one entry is enough") {
    builds = {"spirv:portable", "spirv:portable"};
    enlarged = true;
  }
  SUBCASE("not without a spill") { mockLevelZero.spillingEntries.clear(); }
  SUBCASE("not on Battlemage") { mockLevelZero.simdWidth = 16; }
  SUBCASE("not a native binary, which has had its chance") {
    kernel.owned[0].natives = &native;
    kernel.owned[0].native_count = 1;
    builds = {"native:dg2"};
  }
  SUBCASE("the first build stays if the second fails") {
    mockLevelZero.refusesLargeRegisters = true;
    builds = {"spirv:portable", "spirv:portable"};
  }
  start();
  CHECK(mockLevelZero.builds == builds);
  CHECK(mockLevelZero.buildOptions.starts_with(KGEN_XPU_BUILD_OPTIONS));
  CHECK(mockLevelZero.launchedWithLargeRegisters == enlarged);
  if (mockLevelZero.refusesLargeRegisters)
    checkOneNotice("does not build with more registers");
  else
    CHECK(notices.empty());
}

TEST_CASE_FIXTURE(Gpu, "a native binary comes first, and SPIR-V if the driver refuses it") {
  const kgen_binary natives[] = {{"pvc", "pvc", 3}, {"bmg", "bmg", 3}};
  kernel.owned[0] = variant(KGEN_XPU, "portable");
  kernel.owned[0].natives = natives;
  kernel.owned[0].native_count = 2;
  kernel.variant_count = 1;
  SUBCASE("accepted") {
    mockLevelZero.refusedCode = {"pvc"};
    start();
    CHECK(mockLevelZero.builds == Texts{"native:pvc", "native:bmg"});
    CHECK(notices.empty());
  }
  SUBCASE("refused") {
    mockLevelZero.refusedCode = {"pvc", "bmg"};
    start();
    CHECK(mockLevelZero.builds.back() == "spirv:portable");
    checkOneNotice("falling back to its SPIR-V");
  }
}

TEST_CASE_FIXTURE(Gpu, "a kernel that cannot load says why") {
  mockLevelZero.refusedCode = {"dpas", "portable"};
  CHECK(kgen_xpu_open(nullptr, &handle, &queue.device) == KGEN_ERROR_ARGUMENT);
  REQUIRE_OK(kgen_xpu_open(&handle, &handle, &queue.device));
  CHECK_FAILS(kgen_load(&kernel, queue.device), KGEN_ERROR_DRIVER, "MODULE_BUILD_FAILURE");
  CHECK(call.run(KGEN_XPU, &queue) == KGEN_ERROR_NOT_LOADED);
}

TEST_CASE_FIXTURE(Gpu, "threads that share a kernel keep their own arguments") {
  start();
  mockLevelZero.recordsCommands = false;
  mockLevelZero.execute = [](auto &code, auto &name, uint32_t groups, const uint64_t *slots) {
    std::this_thread::yield();
    execute(code, name, groups, slots);
  };
  std::atomic<int> wrong = 0;
  auto launcher = [&](int64_t tokens) {
    Call own(kernel, tokens);
    own.args.w = call.args.w;
    for (int round = 0; round < 200; ++round) {
      own.y[1] = 0;
      wrong += own.run(KGEN_XPU, &queue) != KGEN_OK || !own.isRight();
    }
  };
  std::thread other(launcher, 10);
  launcher(20);
  other.join();
  CHECK(wrong == 0);
}

TEST_CASE_FIXTURE(Gpu, "a Level Zero launch allocates nothing") {
  start();
  mockLevelZero.recordsCommands = false;
  kgen_status status = KGEN_OK;
  CHECK(allocationsOf([&] { status = call.run(KGEN_AUTO, &queue); }) == 0);
  CHECK(status == KGEN_OK);
}

TEST_CASE_FIXTURE(Gpu, "a child of fork() does not wait for its parent's load or launch") {
  REQUIRE_OK(kgen_xpu_open(&handle, &handle, &queue.device));
  Checkpoint inLaunch;
  mockLevelZero.execute = [&](auto &code, auto &name, uint32_t groups, const uint64_t *slots) {
    inLaunch.hold();
    execute(code, name, groups, slots);
  };
  std::thread loader([&] { CHECK(kgen_load(&kernel, queue.device) == KGEN_OK); });
  inLaunch.awaitArrival();
  int live = mockLevelZero.liveObjects;
  CHECK(inChild([&] {
          bool refused = kgen_load(&kernel, queue.device) == KGEN_ERROR_STATE &&
                         call.pack(KGEN_XPU, &queue) == KGEN_ERROR_STATE;
          kgen_device_close(queue.device);
          return refused && mockLevelZero.liveObjects == live;
        }) == "true");
  inLaunch.open();
  loader.join();
}
