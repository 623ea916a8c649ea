#include "runtime/core/Internal.h"
#include "tests/runtime/FakeKernel.h"

#include <bit>
#include <cmath>

using namespace fake;

namespace {

struct Packed {
  Packed() { REQUIRE_OK(call.pack(KGEN_CPU)); }
  kgen_status run() { return call.run(KGEN_CPU); }

  Kernel kernel{{variant(KGEN_CPU, "plain"), variant(KGEN_REF, "ref")}};
  Call call{kernel, 5};
  Args &args = call.args;
};

/// The same rounding, by floating-point arithmetic.
float nearest(float value, int fractionBits, int leastExponent, double largest, double overflow) {
  if (value == 0 || std::isinf(value))
    return value == 0 ? value : static_cast<float>(std::copysign(overflow, value));
  double step = std::ldexp(1.0, std::max(std::ilogb(value), leastExponent) - fractionBits);
  double rounded = std::nearbyint(value / step) * step;
  return static_cast<float>(std::abs(rounded) > largest ? std::copysign(overflow, value) : rounded);
}

} // namespace

TEST_CASE_FIXTURE(Packed, "the plan follows the token count and the alignment") {
  auto planFor = [&](int64_t tokens) {
    args.tokens = tokens;
    REQUIRE_OK(run());
    CHECK(call.isRight());
    return lastPlan();
  };
  CHECK(planFor(1) == "split");
  CHECK(planFor(8) == "split");
  CHECK(planFor(9) == "aligned");
  args.x_stride = 5;
  CHECK(planFor(9) == "any");
  args.x_stride = 0;
  CHECK(planFor(9) == "aligned");
  args.y = call.y + 1;
  CHECK(planFor(9) == "any");
}

TEST_CASE_FIXTURE(Packed, "no tokens succeed with no pointers, and write nothing") {
  kgen_args_init(&kernel, &args);
  REQUIRE_OK(run());
  CHECK(kgen_last_run().plan == nullptr);
}

TEST_CASE_FIXTURE(Packed, "a bad argument is named, and nothing is written") {
  auto refuses = [&](kgen_status status, const char *text, auto spoil) {
    Args good = args;
    spoil();
    CHECK_FAILS(run(), status, text);
    CHECK(call.y[1] == 0);
    args = good;
  };
  auto *odd = reinterpret_cast<float *>(reinterpret_cast<char *>(call.x) + 2);
  refuses(KGEN_ERROR_ARGUMENT, "negative", [&] { args.tokens = -1; });
  refuses(KGEN_ERROR_ARGUMENT, "'x' is a null pointer", [&] { args.x = nullptr; });
  refuses(KGEN_ERROR_ARGUMENT, "'y' is a null pointer", [&] { args.y = nullptr; });
  refuses(KGEN_ERROR_ARGUMENT, "'x' is not aligned", [&] { args.x = odd; });
  refuses(KGEN_ERROR_ARGUMENT, "shorter than its row", [&] { args.y_stride = 3; });
  refuses(KGEN_ERROR_ARGUMENT, "shorter than its row", [&] { args.y_stride = 0; });
  refuses(KGEN_ERROR_ARGUMENT, "'x' is negative", [&] { args.x_stride = -4; });
  refuses(KGEN_ERROR_ARGUMENT, "address space", [&] { args.x_stride = INT64_MAX / 2; });
  refuses(KGEN_ERROR_ARGUMENT, "overlap 'x'", [&] { args.x = call.y; });
  refuses(KGEN_ERROR_ARGUMENT, "overlap 'y'", [&] { args.workspace = call.y; });
  refuses(KGEN_ERROR_WORKSPACE, "is null", [&] { args.workspace = nullptr; });
  refuses(KGEN_ERROR_WORKSPACE, "128 are needed", [&] { args.workspace_bytes = 127; });
  refuses(KGEN_ERROR_WORKSPACE, "not aligned", [&] { args.workspace = call.workspace + 1; });
  refuses(KGEN_ERROR_WEIGHT, "scale_pack_w", [&] { args.w = {call.w, 0}; });
  refuses(KGEN_ERROR_WEIGHT, "another kernel", [&] { args.w.layout = 7; });
  refuses(KGEN_ERROR_WEIGHT, "packed for ref", [&] { REQUIRE_OK(call.pack(KGEN_REF)); });
  CHECK_FAILS(kgen_run(&kernel, KGEN_CPU, nullptr, nullptr), KGEN_ERROR_ARGUMENT, "`args`");
  CHECK(kgen_run(nullptr, KGEN_CPU, &args, nullptr) == KGEN_ERROR_ARGUMENT);
}

TEST_CASE_FIXTURE(Packed, "the workspace for some tokens serves any fewer") {
  auto sizeFor = [&](int64_t tokens) {
    size_t bytes = 1;
    REQUIRE_OK(kgen_workspace_size(&kernel, KGEN_CPU, tokens, &bytes));
    return bytes;
  };
  CHECK(sizeFor(0) == 0);
  CHECK(sizeFor(1) == 64);
  CHECK(sizeFor(5) == 128);
  CHECK(sizeFor(INT64_MAX) == 128);
  size_t bytes = 0;
  CHECK(kgen_workspace_size(&kernel, KGEN_CPU, -1, &bytes) == KGEN_ERROR_ARGUMENT);
  CHECK_FAILS(kgen_workspace_size(&kernel, KGEN_CUDA, 1, &bytes), KGEN_ERROR_UNAVAILABLE, "cuda");
}

TEST_CASE_FIXTURE(Packed, "a forced plan serves any token count, given what it needs") {
  auto force = [&](const kgen_plan *plan) {
    return kgen_run_variant(&kernel, kernel.variants, plan, &args, nullptr);
  };
  args.tokens = 100;
  REQUIRE_OK(force(&plans[0]));
  CHECK(lastPlan() == "split");
  CHECK(call.isRight());
  args.workspace_bytes = kgen_plan_workspace_size(&plans[0], 100) - 1;
  CHECK(force(&plans[0]) == KGEN_ERROR_WORKSPACE);
  args.x = call.x + 1;
  CHECK_FAILS(force(&plans[1]), KGEN_ERROR_ARGUMENT, "'x' and its stride aligned to 16");
  kgen_plan foreign = plans[2];
  CHECK(force(&foreign) == KGEN_ERROR_ARGUMENT);
}

TEST_CASE_FIXTURE(Packed, "a weight can be packed again in place, but not over its source") {
  call.w[0] = -7;
  REQUIRE_OK(call.pack(KGEN_CPU));
  REQUIRE_OK(run());
  CHECK(call.isRight());
  auto pack = [&](int32_t tensor, const void *source, void *buffer, size_t bytes) {
    return kgen_pack(&kernel, tensor, KGEN_CPU, source, buffer, bytes, &args.w, nullptr);
  };
  CHECK_FAILS(pack(1, call.w, call.w, 16), KGEN_ERROR_ARGUMENT, "overlaps");
  CHECK_FAILS(pack(1, call.packed + 1, call.packed + 4, 16), KGEN_ERROR_ARGUMENT, "overlaps");
  CHECK_FAILS(pack(1, call.w, call.packed, 15), KGEN_ERROR_ARGUMENT, "16 are needed");
  CHECK_FAILS(pack(1, call.w, call.packed + 1, 16), KGEN_ERROR_ARGUMENT, "not aligned");
  CHECK_FAILS(pack(1, nullptr, call.packed, 16), KGEN_ERROR_ARGUMENT, "source is null");
  CHECK_FAILS(pack(0, call.w, call.packed, 16), KGEN_ERROR_ARGUMENT, "not a weight");
  size_t bytes = 0;
  REQUIRE_OK(kgen_packed_size(&kernel, weightIndex, KGEN_AUTO, &bytes));
  CHECK(bytes == 32);
}

TEST_CASE_FIXTURE(Packed, "the plan as plain data is enough to launch by hand") {
  REQUIRE(kgen_slot_count(&kernel) == SlotCount);
  uint64_t slots[SlotCount];
  kgen_slot_kind kinds[SlotCount];
  const kgen_plan *plan = nullptr;
  args.scale = 2.001F; // bf16 holds 2.
  REQUIRE_OK(kgen_bind(&kernel, kernel.variants, &args, slots, kinds, &plan));
  CHECK(kinds[X] == KGEN_SLOT_POINTER);
  CHECK(kinds[XStride] == KGEN_SLOT_I64);
  CHECK(kinds[Scale] == KGEN_SLOT_F32);
  for (const kgen_launch &launch : kgen::runtime::items(plan->launches, plan->launch_count))
    entries[launch.entry].function(slots, 0, kgen_group_count(&launch, args.tokens));
  CHECK(call.isRight());
}

TEST_CASE("a table's height must be set, and integer scalars are widened") {
  struct TableArgs {
    int64_t tokens;
    const float *table;
    int64_t height;
    int8_t small;
    int32_t offset;
    void *workspace;
    size_t workspace_bytes;
  } args;
  const kgen_tensor declared[] = {
      {"table", KGEN_IN, KGEN_F32, KGEN_TABLE, 1, &width, width, offsetof(TableArgs, table)},
      {"small", KGEN_IN, KGEN_I8, KGEN_SCALAR, 0, nullptr, 1, offsetof(TableArgs, small)},
      {"offset", KGEN_IN, KGEN_I32, KGEN_SCALAR, 0, nullptr, 1, offsetof(TableArgs, offset)}};
  Kernel kernel({variant(KGEN_REF, "ref")});
  kernel.tensors = declared;
  kernel.tensor_count = 3;
  kernel.args_size = sizeof args;
  kernel.workspace_offset = offsetof(TableArgs, workspace);
  kernel.owned[0].plans = &plans[2];
  kernel.owned[0].plan_count = 1;
  kgen_args_init(&kernel, &args);
  float rows[width] = {};
  args.tokens = 1;
  args.table = rows;
  args.small = -3;
  args.offset = -5;
  uint64_t slots[6];
  const kgen_plan *plan = nullptr;
  auto bind = [&] { return kgen_bind(&kernel, kernel.variants, &args, slots, nullptr, &plan); };
  CHECK_FAILS(bind(), KGEN_ERROR_ARGUMENT, "height of 'table'");
  args.height = 1;
  REQUIRE_OK(bind());
  CHECK(slot<int64_t>(slots, 2) == 1);
  CHECK(slot<int64_t>(slots, 3) == -3);
  CHECK(slot<int64_t>(slots, 4) == -5);
}

TEST_CASE("scalars round to nearest even in every narrow type") {
  int wrong = 0;
  // Every pattern of the bits that any type keeps, on and beside each tie.
  for (uint32_t high = 0; high < 1U << 20; ++high)
    for (uint32_t low : {0U, 1U, 0xfffU}) {
      uint32_t bits = high << 12 | low;
      auto value = std::bit_cast<float>(bits);
      auto differs = [&](kgen_type type, float wanted) {
        return kgen::runtime::roundToType(bits, type) != std::bit_cast<uint32_t>(wanted);
      };
      if (std::isnan(value))
        wrong += differs(KGEN_F8E4M3, value);
      else
        wrong += differs(KGEN_F16, nearest(value, 10, -14, 65504, INFINITY)) +
                 differs(KGEN_BF16, nearest(value, 7, -126, 0x1.fep127, INFINITY)) +
                 differs(KGEN_F8E4M3, nearest(value, 3, -6, 448, 448));
    }
  CHECK(wrong == 0);
}
