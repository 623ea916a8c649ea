// One decode step of a 60-layer hybrid model: the gate runs on the GPU, and the experts on the CPU.
// It runs once stopping in every layer, and once through the stream bridge.
#include "Experts.h"
#include "Gpu.h"
#include "layer.h"

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstring>
#include <memory>

namespace {

constexpr size_t layers = 60;
constexpr size_t projectionSize = (routedExperts + sharedExperts) * hiddenSize;

/// Owns what `create` makes.
template <class T, class Create, class Destroy>
std::shared_ptr<T> made(Create create, Destroy destroy) {
  T *object = nullptr;
  check(create(&object));
  return {object, destroy};
}

class Model {
public:
  explicit Model(Gpu &gpu) : gpu(gpu) {
    check(layer_load(device.get()));
    layer_args_init(&args);
    args.tokens = 1;
    args.residual = gpu.onDevice<float>(hiddenSize);
    args.expert_sum = expertSum;
    args.bias = uploaded(randomValues(routedExperts, 0.1F));
    args.hidden = gpu.onDevice<float>(hiddenSize);
    args.ids = gpu.onDevice<int32_t>(picks);
    args.weights = gpu.onDevice<float>(picks + sharedExperts);
    args.shared = args.weights + picks;
    check(layer_workspace_size(KGEN_XPU, args.tokens, &args.workspace_bytes));
    args.workspace = args.workspace_bytes ? gpu.onDevice<char>(args.workspace_bytes) : nullptr;
  }

  /// Enqueues a step. With the bridge, this thread never waits.
  void enqueue(bool bridged) {
    gpu.copy(args.residual, embedding, hiddenSize);
    gpu.copy(expertSum, zeros, hiddenSize);
    for (size_t layer = 0; layer < layers; ++layer) {
      gpu.barrier();
      args.projection = projections + layer * projectionSize;
      check(layer_xpu(&args, device.get(), gpu.list));
      gpu.copy(exchange.hidden, args.hidden, hiddenSize);
      gpu.copy(exchange.ids, args.ids, picks);
      gpu.copy(exchange.weights, args.weights, picks + sharedExperts);
      if (bridged) {
        kgen_bridge_queue queue = kgen_bridge_command_list(gpu.context, gpu.list);
        check(kgen_bridge_submit(bridge.get(), queue, runExperts, &experts));
        // Work that the GPU can do beside the experts would go here.
        check(kgen_bridge_sync(bridge.get(), queue, 0));
      } else {
        gpu.finish();
        experts.run();
      }
      gpu.copy(expertSum, exchange.sum, hiddenSize);
    }
  }

  /// Waits for the step, and gives the residual and the last layer's output.
  std::vector<float> result() {
    std::vector<float> values(2 * hiddenSize);
    gpu.barrier();
    gpu.copy(values.data(), args.residual, hiddenSize);
    gpu.copy(values.data() + hiddenSize, expertSum, hiddenSize);
    gpu.finish();
    check(kgen_bridge_check(bridge.get()));
    return values;
  }

private:
  static kgen_status runExperts(void *experts) {
    static_cast<Experts *>(experts)->run();
    return KGEN_OK;
  }

  const float *uploaded(const std::vector<float> &values) {
    float *memory = gpu.onDevice<float>(values.size());
    gpu.copy(memory, values.data(), values.size());
    gpu.finish();
    return memory;
  }

  Gpu &gpu;
  std::shared_ptr<kgen_device> device =
      made<kgen_device>([this](auto **out) { return kgen_xpu_open(gpu.context, gpu.device, out); },
                        kgen_device_close);
  std::shared_ptr<kgen_pool> pool =
      made<kgen_pool>([](auto **out) { return kgen_pool_create(2, out); }, kgen_pool_destroy);
  Exchange &exchange = *gpu.pinned<Exchange>(1);
  Experts experts{exchange, *kgen_pool_threads(pool.get())};
  std::shared_ptr<kgen_bridge> bridge = made<kgen_bridge>(
      [](auto **out) { return kgen_bridge_create(nullptr, out); }, kgen_bridge_destroy);

  const float *embedding = uploaded(randomValues(hiddenSize, 1));
  const float *zeros = uploaded(std::vector<float>(hiddenSize));
  const float *projections = uploaded(randomValues(layers * projectionSize, 0.1F));
  float *expertSum = gpu.onDevice<float>(hiddenSize);
  layer_args args{};
};

/// Prints the best of a few steps' times, and gives the result.
std::vector<float> timeStep(Model &model, bool bridged) {
  using Clock = std::chrono::steady_clock;
  using Milliseconds = std::chrono::duration<double, std::milli>;
  Milliseconds enqueuing = Milliseconds::max(), whole = Milliseconds::max();
  std::vector<float> result;
  for (int round = 0; round < 10; ++round) {
    auto start = Clock::now();
    model.enqueue(bridged);
    enqueuing = std::min<Milliseconds>(enqueuing, Clock::now() - start);
    result = model.result();
    whole = std::min<Milliseconds>(whole, Clock::now() - start);
  }
  std::printf("%-12s %7.2f ms a step; the calling thread is held for %.2f ms\n",
              bridged ? "bridged" : "synchronous", whole.count(), enqueuing.count());
  return result;
}

} // namespace

int main() try {
  Gpu gpu;
  std::printf("%zu layers on %s%s\n", layers, gpu.name.c_str(),
              gpu.simulated() ? ": these times are simulated" : "");
  Model model(gpu);
  std::vector<float> expected = timeStep(model, false), actual = timeStep(model, true);
  // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): the bits are what must match.
  bool same = std::memcmp(expected.data(), actual.data(), actual.size() * sizeof(float)) == 0 &&
              std::all_of(actual.begin(), actual.end(), [](float x) { return std::isnormal(x); });
  std::puts(same ? "the results match bit for bit" : "THE RESULTS DIFFER");
  return same ? 0 : 1;
} catch (const std::exception &error) {
  std::fprintf(stderr, "hybrid_decode: %s\n", error.what());
  return dynamic_cast<const NoGpu *>(&error) ? 77 : 1;
}
