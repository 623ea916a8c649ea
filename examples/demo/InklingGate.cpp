// The Inkling gate, from specs/inkling_gate.kgen, as the model runs it.
#include "Example.h"
#include "inkling_gate.h"

namespace {

constexpr int tokens = 4096, experts = 256, sinks = 2, picks = 6;
constexpr int rowStride = 264; // The GEMM before it pads its rows.
constexpr float routeScale = 8;

struct Gate {
  double run(Place &place) {
    place.load(inkling_gate_kernel);
    inkling_gate_args args;
    inkling_gate_args_init(&args);
    args.tokens = tokens;
    args.logits = place.upload(logits);
    args.logits_stride = rowStride;
    args.bias = place.upload(bias);
    args.global_scale = place.upload(globalScale);
    args.route_scale = routeScale;
    args.weights = place.upload(weights);
    args.ids = place.upload(ids);
    args.shared = place.upload(shared);
    double microseconds = place.microsecondsOf(
        [&] { check(kgen_run(&inkling_gate_kernel, place.target, &args, &place.queue)); });
    place.download(weights, args.weights);
    place.download(ids, args.ids);
    place.download(shared, args.shared);
    return microseconds;
  }

  bool isRight(int token) const {
    const float *row = &logits[token * rowStride];
    std::vector<double> scores(experts);
    for (int expert = 0; expert < experts; ++expert)
      scores[expert] = sigmoid(row[expert]) + bias[expert];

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
      total += sigmoid(row[column]);
    return std::all_of(active.begin(), active.end(), [&](std::pair<int, float> entry) {
      return isClose(entry.second, sigmoid(row[entry.first]) / total * routeScale * globalScale[0]);
    });
  }

  std::vector<float> logits = normalValues(tokens * rowStride, 2, 1);
  std::vector<float> bias = normalValues(experts, 0.1F, 2), globalScale = {1.25F};
  std::vector<float> weights = std::vector<float>(tokens * picks, NAN);
  std::vector<int32_t> ids = std::vector<int32_t>(tokens * picks, -1);
  std::vector<float> shared = std::vector<float>(tokens * sinks, NAN);
};

} // namespace

Example inklingGate() {
  return {"inkling_gate: 6 of 256 experts and 2 sinks, row stride 264, 4096 tokens",
          [](Place &place) {
            Gate gate;
            double microseconds = gate.run(place);
            return Outcome{microseconds, firstWrongToken(gate, tokens)};
          }};
}
