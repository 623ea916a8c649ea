// Generated kernels through real SYCL. The inputs are small integers, so every result is exact.
#include "adapter.h"
#include "kgen/sycl.hpp"
#include "tests/runtime/sycl/TestDevice.h"

#include <doctest/doctest.h>

#include <string>
#include <thread>

#define REQUIRE_OK(call) REQUIRE_MESSAGE((call) == KGEN_OK, std::string(kgen_last_error()))

namespace {

constexpr int64_t width = 1024, outputs = 8, mostTokens = 129;

struct Fixture : kgen::test::TestDevice {
  template <class T>
  T *upload(const std::vector<T> &values) {
    T *memory = allocate<T>(values.size());
    queue.copy(values.data(), memory, values.size()).wait();
    return memory;
  }
  template <class T>
  std::vector<T> download(const T *memory, size_t count) {
    std::vector<T> values(count);
    queue.copy(memory, values.data(), count).wait();
    return values;
  }

  shift_args shiftArgs(int32_t offset) {
    shift_args args;
    shift_args_init(&args);
    args.tokens = 2;
    args.x = upload<int32_t>({1, 2, 3, 4, 5, 6});
    args.offset = offset;
    args.y = upload(std::vector<int32_t>(6));
    return args;
  }
  bool isShifted(const shift_args &args) {
    int32_t offset = args.offset;
    return download(args.y, 6) ==
           std::vector{1 + offset, 2 + offset, 3 + offset, 4 + offset, 5 + offset, 6 + offset};
  }

  kgen::SyclDevice device{queue};
};

std::vector<float> pattern(size_t count, int period) {
  std::vector<float> values(count);
  for (size_t index = 0; index < count; ++index)
    values[index] = static_cast<float>(index % period) - 3;
  return values;
}

std::vector<float> projected(const std::vector<float> &matrix, const std::vector<float> &x,
                             int64_t tokens) {
  std::vector<float> y(tokens * outputs);
  for (int64_t index = 0; index < tokens * outputs; ++index)
    for (int64_t column = 0; column < width; ++column)
      y[index] +=
          0.5F * matrix[index % outputs * width + column] * x[index / outputs * width + column];
  return y;
}

} // namespace

TEST_CASE_FIXTURE(Fixture, "a weight is packed, and every plan runs, through the queue") {
  REQUIRE_OK(device.load(&project_kernel));
  const kgen_variant *variant = device.variant(&project_kernel);
  REQUIRE(variant);
  std::vector<float> matrix = pattern(outputs * width, 7), x = pattern(mostTokens * width, 11);

  project_args args;
  project_args_init(&args);
  size_t packedBytes = 0;
  REQUIRE_OK(project_packed_size_matrix(KGEN_XPU, &packedBytes));
  REQUIRE_OK(device.pack(&project_kernel, 1, upload(matrix), allocate<char>(packedBytes),
                         packedBytes, &args.matrix, queue));
  args.x = upload(x);
  args.scale = 0.5F;
  args.y = allocate<float>(mostTokens * outputs);

  std::vector<const kgen_plan *> plans = {nullptr};
  for (int32_t index = 0; index < variant->plan_count; ++index) {
    plans.push_back(&variant->plans[index]);
    args.workspace_bytes =
        std::max(args.workspace_bytes, kgen_plan_workspace_size(plans.back(), mostTokens));
  }
  args.workspace = allocate<char>(args.workspace_bytes + 1);

  sycl::queue unordered(queue.get_context(), queue.get_device());
  for (sycl::queue *target : {&queue, &unordered})
    for (const kgen_plan *plan : plans)
      for (int64_t tokens : {int64_t{0}, int64_t{1}, mostTokens}) {
        args.tokens = tokens;
        target->wait();
        queue.memset(args.y, 0xff, mostTokens * outputs * sizeof(float)).wait();
        REQUIRE_OK(device.run(&project_kernel, &args, *target, plan));
        target->wait();
        if (tokens > 0)
          CHECK(download(args.y, tokens * outputs) == projected(matrix, x, tokens));
      }
}

TEST_CASE_FIXTURE(Fixture, "a graph records a launch, and its replay follows the input" *
                               doctest::test_suite("graphs")) {
  REQUIRE_OK(device.load(&shift_kernel));
  shift_args args = shiftArgs(-10);
  auto replay = record([&] { REQUIRE_OK(device.run(&shift_kernel, &args, queue)); });
  CHECK(download(args.y, 6) == std::vector<int32_t>(6));
  replay();
  CHECK(isShifted(args));
  int32_t changed = 100;
  queue.copy(&changed, const_cast<int32_t *>(args.x), 1);
  replay();
  CHECK(download(args.y, 1)[0] == 90);
}

TEST_CASE_FIXTURE(Fixture, "threads share a device, each with its own queue") {
  std::vector<shift_args> calls = {shiftArgs(1), shiftArgs(2), shiftArgs(3), shiftArgs(4)};
  std::vector<std::thread> threads;
  threads.reserve(calls.size());
  for (const shift_args &args : calls)
    threads.emplace_back([&] {
      sycl::queue own(queue.get_context(), queue.get_device(), sycl::property::queue::in_order());
      CHECK(device.load(&shift_kernel) == KGEN_OK);
      for (int round = 0; round < 50; ++round)
        CHECK(device.run(&shift_kernel, &args, own) == KGEN_OK);
      own.wait();
    });
  for (std::thread &thread : threads)
    thread.join();
  for (const shift_args &args : calls)
    CHECK(isShifted(args));
}

TEST_CASE_FIXTURE(Fixture, "bad calls are refused") {
  shift_args args = shiftArgs(1);
  CHECK(device.run(&shift_kernel, &args, queue) == KGEN_ERROR_NOT_LOADED);
  CHECK(device.load(nullptr) == KGEN_ERROR_ARGUMENT);
  REQUIRE_OK(device.load(&shift_kernel));
  sycl::queue foreign(sycl::context(queue.get_device()), queue.get_device());
  CHECK(device.run(&shift_kernel, &args, foreign) == KGEN_ERROR_ARGUMENT);
  CHECK(device.run(&shift_kernel, nullptr, queue) == KGEN_ERROR_ARGUMENT);
  shift_args huge = args;
  huge.tokens = int64_t{1} << 42;
  // Nothing is launched, so the arrays only have to be far enough apart.
  huge.y = reinterpret_cast<int32_t *>(uintptr_t{1} << 60);
  CHECK(device.run(&shift_kernel, &huge, queue) == KGEN_ERROR_ARGUMENT);
  CHECK(std::string(kgen_last_error()).find("more groups") != std::string::npos);
  args.y = nullptr;
  CHECK(device.run(&shift_kernel, &args, queue) == KGEN_ERROR_ARGUMENT);
}

TEST_CASE_FIXTURE(Fixture, "a family runs the case that fits, even with no tokens") {
  REQUIRE_OK(device.load(&tally_kernel));
  tally_args args;
  tally_args_init(&args);
  args.tokens = 2;
  args.N = 3;
  args.ids = upload<int32_t>({0, 1, 1, 3, 3, 3});
  args.counts = upload(std::vector<int32_t>(4));
  REQUIRE_OK(tally_workspace_size(KGEN_XPU, 2, &args.workspace_bytes));
  args.workspace = allocate<char>(args.workspace_bytes);
  REQUIRE_OK(device.run(&tally_kernel, &args, queue));
  CHECK(download(args.counts, 4) == std::vector{101, 102, 100, 103});

  args.N = 2;
  args.ids_strides[0] = 1;
  args.ids_strides[1] = 4;
  args.start_given = 1;
  REQUIRE_OK(device.run(&tally_kernel, &args, queue));
  CHECK(download(args.counts, 4) == std::vector{1, 1, 0, 2});

  args.tokens = 0;
  REQUIRE_OK(device.run(&tally_kernel, &args, queue));
  CHECK(download(args.counts, 4) == std::vector{0, 0, 0, 0});

  args.N = 65;
  CHECK(device.run(&tally_kernel, &args, queue) == KGEN_ERROR_ARGUMENT);
}
