// A kernel with a packed weight and a workspace, run from a plain Level Zero program and checked
// against its reference code. To build it by hand:
//
//   kgen build specs/telechat4_mhc.kgen -k telechat4_mhc_pre -D H=512 -D ACT=f32 -t xpu,ref -o mhc
//   c++ examples/level_zero/main.cpp mhc/*.cpp -Imhc -lze_loader
//
// With no Intel GPU, run it with ZE_ENABLE_ALT_DRIVERS=build/lib/libkgen_sim.so. Adding
// KGEN_SIM_DEVICE=bmg runs Battlemage's machine code.
#include "Gpu.h"
#include "telechat4_mhc.h"

#include <algorithm>
#include <cmath>
#include <memory>
#include <random>

namespace {

constexpr int64_t tokens = 33, streams = 4, hidden = 512, mixes = streams * (streams + 2);

void check(kgen_status status) {
  if (status != KGEN_OK)
    throw std::runtime_error(kgen_last_error());
}

std::vector<float> normal(size_t count, float deviation) {
  static std::mt19937 random(1); // NOLINT(bugprone-random-generator-seed): runs should repeat
  std::normal_distribution<float> distribution(0, deviation);
  std::vector<float> values(count);
  for (float &value : values)
    value = distribution(random);
  return values;
}

struct Inputs {
  std::vector<float> residual = normal(tokens * streams * hidden, 1);
  std::vector<float> fn = normal(mixes * streams * hidden, 1 / std::sqrt(float{streams * hidden}));
  std::vector<float> scale = {1, 0.5F, 2};
  std::vector<float> base = normal(mixes, 1);
};

struct Outputs {
  std::vector<float> y = std::vector<float>(tokens * hidden);
  std::vector<float> post = std::vector<float>(tokens * streams);
  std::vector<float> comb = std::vector<float>(tokens * streams * streams);
};

Outputs runOnGpu(Gpu &gpu, const Inputs &in) {
  // Once: wrap the engine's context and device, and compile the kernel for them.
  kgen_device *device = nullptr;
  check(kgen_xpu_open(gpu.context, gpu.device, &device));
  std::unique_ptr<kgen_device, decltype(&kgen_device_close)> closer(device, kgen_device_close);
  check(telechat4_mhc_pre_load(device));

  telechat4_mhc_pre_args args;
  telechat4_mhc_pre_args_init(&args);

  // Once for each layer: pack its weight, on the device.
  size_t packedBytes = 0;
  check(telechat4_mhc_pre_packed_size_fn(KGEN_XPU, &packedBytes));
  kgen_queue queue = {device, gpu.list, nullptr, 0};
  check(telechat4_mhc_pre_pack_fn(KGEN_XPU, gpu.upload(in.fn), gpu.allocate(packedBytes),
                                  packedBytes, &args.fn, &queue));

  // Once, for the largest batch: the workspace.
  check(telechat4_mhc_pre_workspace_size(KGEN_XPU, tokens, &args.workspace_bytes));
  args.workspace = gpu.allocate(args.workspace_bytes);

  // Each step: append the launches to the engine's command list. This does not wait.
  Outputs out;
  args.tokens = tokens;
  args.residual = gpu.upload(in.residual);
  args.scale = gpu.upload(in.scale);
  args.base = gpu.upload(in.base);
  args.y = gpu.allocate<float>(out.y.size());
  args.post = gpu.allocate<float>(out.post.size());
  args.comb = gpu.allocate<float>(out.comb.size());
  check(telechat4_mhc_pre_xpu(&args, device, gpu.list));

  gpu.download(out.y, args.y);
  gpu.download(out.post, args.post);
  gpu.download(out.comb, args.comb);
  kgen_run_info run = kgen_last_run();
  std::printf("%s: ran the %s variant, with the plan '%s'\n", gpu.name().c_str(), run.variant->name,
              run.plan->schedule);
  return out;
}

Outputs runReference(const Inputs &in) {
  telechat4_mhc_pre_args args;
  telechat4_mhc_pre_args_init(&args);
  size_t packedBytes = 0;
  check(telechat4_mhc_pre_packed_size_fn(KGEN_REF, &packedBytes));
  check(telechat4_mhc_pre_workspace_size(KGEN_REF, tokens, &args.workspace_bytes));
  std::vector<char> packed(packedBytes), workspace(args.workspace_bytes);
  check(telechat4_mhc_pre_pack_fn(KGEN_REF, in.fn.data(), packed.data(), packedBytes, &args.fn,
                                  nullptr));
  Outputs out;
  args.tokens = tokens;
  args.residual = in.residual.data();
  args.scale = in.scale.data();
  args.base = in.base.data();
  args.y = out.y.data();
  args.post = out.post.data();
  args.comb = out.comb.data();
  args.workspace = workspace.data();
  check(telechat4_mhc_pre_ref(&args));
  return out;
}

bool close(const std::vector<float> &got, const std::vector<float> &want) {
  return std::equal(got.begin(), got.end(), want.begin(),
                    [](float a, float b) { return std::abs(a - b) <= 1e-4F * (1 + std::abs(b)); });
}

} // namespace

int main() try {
  kgen_set_notice_handler([](void *, const char *text) { std::printf("notice: %s\n", text); },
                          nullptr);
  if (!Gpu::exists()) {
    std::puts("Level Zero finds no GPU");
    return 77;
  }
  Gpu gpu;
  Inputs inputs;
  Outputs got = runOnGpu(gpu, inputs), want = runReference(inputs);
  bool right = close(got.y, want.y) && close(got.post, want.post) && close(got.comb, want.comb);
  std::puts(right ? "the results match the reference" : "THE RESULTS DIFFER from the reference");
  return right ? 0 : 1;
} catch (const std::exception &error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}
