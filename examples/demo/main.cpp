// Runs the header that kgen generates from specs/inkling_gate.kgen, checks it and times it.
#include "inkling_gate.h"

#ifdef SIMULATOR
#include "../level_zero/Gpu.h"

#include <sys/wait.h>
#include <unistd.h>
#endif

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <functional>
#include <memory>
#include <random>
#include <stdexcept>
#include <string>
#include <vector>

namespace {

constexpr int tokens = 4096, experts = 256, sinks = 2, picks = 6;
constexpr float routeScale = 8;

void check(kgen_status status) {
  if (status != KGEN_OK)
    throw std::runtime_error(kgen_last_error());
}

struct Gate {
  Gate() {
    std::mt19937 random(7); // NOLINT(bugprone-random-generator-seed): runs should repeat
    std::normal_distribution<float> normal;
    for (float &logit : logits)
      logit = 2 * normal(random);
    for (float &value : bias)
      value = 0.1F * normal(random);
  }

  inkling_gate_args hostArgs() {
    inkling_gate_args args;
    inkling_gate_args_init(&args);
    args.tokens = tokens;
    args.logits = logits.data();
    args.bias = bias.data();
    args.global_scale = globalScale.data();
    args.route_scale = routeScale;
    args.weights = weights.data();
    args.ids = ids.data();
    args.shared = shared.data();
    return args;
  }

  /// Checks one token against the gate's formula, in double precision.
  bool isRight(int token) const {
    const float *row = &logits[token * (experts + sinks)];
    auto sigmoid = [&](int column) { return 1 / (1 + std::exp(-double{row[column]})); };
    std::vector<double> scores(experts);
    for (int expert = 0; expert < experts; ++expert)
      scores[expert] = sigmoid(expert) + bias[expert];

    std::vector<std::pair<int, float>> active;
    for (int pick = token * picks; pick < (token + 1) * picks; ++pick) {
      int id = ids[pick];
      double best = *std::max_element(scores.begin(), scores.end());
      if (id < 0 || id >= experts || scores[id] < best * (1 - 2e-6))
        return false;
      scores[id] = -INFINITY;
      active.emplace_back(id, weights[pick]);
    }
    for (int sink = 0; sink < sinks; ++sink)
      active.emplace_back(experts + sink, shared[token * sinks + sink]);
    double total = 0;
    for (auto [column, weight] : active)
      total += sigmoid(column);
    return std::all_of(active.begin(), active.end(), [&](std::pair<int, float> entry) {
      double wanted = sigmoid(entry.first) / total * routeScale * globalScale[0];
      return std::abs(entry.second - wanted) <= 5e-5 * wanted + 2e-5;
    });
  }

  /// Checks the outputs, prints a line, and clears them for the next run.
  void report(const std::string &where, double microseconds) {
    for (int token = 0; token < tokens; ++token)
      if (!isRight(token))
        throw std::runtime_error(where + ": token " + std::to_string(token) + " is wrong");
    const kgen_variant &variant = *kgen_last_run().variant;
    std::printf("  %-4s %-9s %10.1f us   right   %s\n", kgen_target_name(variant.target),
                variant.name, microseconds, where.c_str());
    for (std::vector<float> *output : {&weights, &shared})
      std::fill(output->begin(), output->end(), NAN);
    std::fill(ids.begin(), ids.end(), -1);
  }

  std::vector<float> logits = std::vector<float>(tokens * (experts + sinks));
  std::vector<float> bias = std::vector<float>(experts), globalScale = {1.25F};
  std::vector<float> weights = std::vector<float>(tokens * picks);
  std::vector<int32_t> ids = std::vector<int32_t>(tokens * picks);
  std::vector<float> shared = std::vector<float>(tokens * sinks);
};

/// The median of several runs.
double microsecondsOf(const std::function<void()> &work, int runs = 21) {
  std::vector<double> times;
  for (int run = 0; run < runs; ++run) {
    auto start = std::chrono::steady_clock::now();
    work();
    times.push_back(
        std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start)
            .count());
  }
  std::sort(times.begin(), times.end());
  return times[times.size() / 2];
}

void runOnHost(Gate &gate) {
  inkling_gate_args args = gate.hostArgs();
  gate.report("one thread", microsecondsOf([&] { check(inkling_gate_ref(&args)); }));
  gate.report("one thread", microsecondsOf([&] { check(inkling_gate_cpu(&args, nullptr)); }));

  kgen_pool *pool = nullptr;
  check(kgen_pool_create(0, &pool));
  std::unique_ptr<kgen_pool, decltype(&kgen_pool_destroy)> closer(pool, kgen_pool_destroy);
  const kgen_threads *threads = kgen_pool_threads(pool);
  if (threads->count > 1)
    gate.report(std::to_string(threads->count) + " threads",
                microsecondsOf([&] { check(inkling_gate_cpu(&args, threads)); }));
}

#ifdef SIMULATOR
/// Asks in a child process, because the loader reads its list of drivers only once.
bool hasIntelGpu() {
  pid_t child = fork();
  if (child == 0)
    _exit(Gpu::exists() ? 0 : 1);
  int status = 1;
  return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

void runOnXpu(Gate &gate) {
  if (!hasIntelGpu())
    setenv("ZE_ENABLE_ALT_DRIVERS", SIMULATOR, /*overwrite=*/1);
  if (!Gpu::exists()) {
    std::puts("  xpu  skipped: there is no Intel GPU, and the simulator has no OpenCL runtime");
    return;
  }
  Gpu gpu;
  kgen_device *device = nullptr;
  check(kgen_xpu_open(gpu.context, gpu.device, &device));
  std::unique_ptr<kgen_device, decltype(&kgen_device_close)> closer(device, kgen_device_close);
  check(inkling_gate_load(device));

  inkling_gate_args args = gate.hostArgs();
  args.logits = gpu.upload(gate.logits);
  args.bias = gpu.upload(gate.bias);
  args.global_scale = gpu.upload(gate.globalScale);
  args.weights = gpu.upload(gate.weights);
  args.ids = gpu.upload(gate.ids);
  args.shared = gpu.upload(gate.shared);

  // On a GPU, many launches share the cost of one submission.
  bool simulated = gpu.name().rfind("kgen simulator", 0) == 0;
  int launches = simulated ? 1 : 200;
  auto batch = [&] {
    for (int launch = 0; launch < launches; ++launch)
      check(inkling_gate_xpu(&args, device, gpu.list));
    gpu.finish();
  };
  double microseconds = microsecondsOf(batch, 5) / launches;
  gpu.download(gate.weights, args.weights);
  gpu.download(gate.ids, args.ids);
  gpu.download(gate.shared, args.shared);
  gate.report(simulated ? "simulated on the CPU" : gpu.name(), microseconds);
  if (simulated)
    std::puts(
        "\nThere is no Intel GPU here, so the SPIR-V ran through Level Zero on kgen's simulator.\n"
        "That shows it is right; its time says nothing about a GPU's.");
}
#else
void runOnXpu(Gate &) { std::puts("  xpu  skipped: this was built without Level Zero"); }
#endif

} // namespace

int main() try {
  std::printf("inkling_gate on %d tokens, each checked against the formula in double precision\n\n",
              tokens);
  Gate gate;
  runOnHost(gate);
  runOnXpu(gate);
  return 0;
} catch (const std::exception &error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}
