#include "tests/runtime/FakeKernel.h"

#include <thread>

using namespace fake;

namespace {
#ifdef __x86_64__
constexpr int32_t foreignCpu = KGEN_NEEDS_NEON;
#else
constexpr int32_t foreignCpu = KGEN_NEEDS_X86_64;
#endif
} // namespace

TEST_CASE("the best variant that this CPU runs is no fallback") {
  Notices notices;
  Kernel kernel({variant(KGEN_CPU, "foreign", foreignCpu), variant(KGEN_CPU, "plain"),
                 variant(KGEN_REF, "ref")});
  Call call(kernel, 3);
  REQUIRE_OK(call.pack(KGEN_AUTO));
  REQUIRE_OK(call.run(KGEN_AUTO));
  CHECK(lastVariant() == "plain");
  CHECK(notices.empty());
  CHECK_FAILS(kgen_run_variant(&kernel, kernel.variants, nullptr, &call.args, nullptr),
              KGEN_ERROR_UNAVAILABLE, "cannot run the foreign variant");
}

TEST_CASE("falling back to ref is reported once, and only the choosing entry does it") {
  Notices notices;
  Kernel kernel({variant(KGEN_CPU, "foreign", foreignCpu), variant(KGEN_REF, "ref")});
  Call call(kernel, 3);
  REQUIRE_OK(call.pack(KGEN_AUTO));
  for (int64_t tokens : {3, 100}) {
    call.args.tokens = tokens;
    REQUIRE_OK(call.run(KGEN_AUTO));
    CHECK(lastVariant() == "ref");
    CHECK(call.isRight());
  }
  REQUIRE(notices.size() == 1);
  CHECK(contains(notices[0], "falling back to ref"));
  CHECK_FAILS(call.run(KGEN_CPU), KGEN_ERROR_UNAVAILABLE, "cannot run");
}

TEST_CASE("a GPU call with no device is an error, even for no tokens") {
  Kernel kernel({variant(KGEN_XPU, "portable"), variant(KGEN_CUDA, "sm80", 80)});
  Call call(kernel, 0);
  CHECK_FAILS(call.run(KGEN_XPU), KGEN_ERROR_UNAVAILABLE, "kgen_xpu_open");
  CHECK_FAILS(call.run(KGEN_CUDA), KGEN_ERROR_UNAVAILABLE, "kgen_cuda_open");
  CHECK_FAILS(call.run(KGEN_AUTO), KGEN_ERROR_UNAVAILABLE, "not built for cpu");
  CHECK(kgen_load(&kernel, nullptr) == KGEN_ERROR_UNAVAILABLE);
}

TEST_CASE("an engine can ask whether a kernel fits its tensors") {
  Kernel host({variant(KGEN_REF, "ref")}), device({variant(KGEN_CUDA, "sm80", 80)});
  const kgen_kernel *kernels[] = {&host, &device};
  kgen_tensor_query x = {"x", KGEN_F32, 1, {width}};
  CHECK(kgen_find(kernels, 2, KGEN_CUDA, &x, 1) == &device);
  CHECK(kgen_find(kernels, 2, KGEN_AUTO, &x, 1) == &host);
  CHECK(kgen_find(kernels, 2, KGEN_XPU, &x, 1) == nullptr);
  x = {"x", KGEN_BF16, 2, {2, 2}};
  CHECK_FAILS(kgen_accepts(&host, KGEN_REF, &x, 1), KGEN_ERROR_UNAVAILABLE,
              "built as f32[4], not bf16[2, 2]");
  x.name = "z";
  CHECK_FAILS(kgen_accepts(&host, KGEN_REF, &x, 1), KGEN_ERROR_UNAVAILABLE, "no tensor 'z'");
}

TEST_CASE("each thread has its own message") {
  kgen_fail(KGEN_ERROR_STATE, "mine");
  std::thread([] { kgen_fail(KGEN_ERROR_STATE, "another's"); }).join();
  CHECK_FAILS(kgen_fail(KGEN_ERROR_TASK, "still %s", kgen_last_error()), KGEN_ERROR_TASK,
              "still mine");
  CHECK(std::string(kgen_status_name(KGEN_ERROR_STATE)) == "KGEN_ERROR_STATE");
}

TEST_CASE("a handler gets the notices that arose before it") {
  kgen_notify("early %d", 1);
  std::string seen;
  kgen_set_notice_handler(
      [](void *user, const char *text) { *static_cast<std::string *>(user) += text; }, &seen);
  kgen_set_notice_handler(nullptr, nullptr);
  CHECK(seen == "early 1");
}
