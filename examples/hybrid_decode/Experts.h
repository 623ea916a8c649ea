// The CPU's half of a layer: a SwiGLU MLP for each expert that a token was routed to.
#pragma once

#include "kgen/runtime.h"

#include <cmath>
#include <numeric>
#include <random>
#include <vector>

// As in layer.kgen.
constexpr size_t hiddenSize = 256, routedExperts = 32, sharedExperts = 2, picks = 4;

inline std::vector<float> randomValues(size_t count, float spread) {
  static std::mt19937 generator(1);
  std::uniform_real_distribution<float> uniform(-spread, spread);
  std::vector<float> values(count);
  for (float &value : values)
    value = uniform(generator);
  return values;
}

/// What the device sends for one token, and what it gets back.
struct Exchange {
  float hidden[hiddenSize];
  int32_t ids[picks];
  float weights[picks + sharedExperts];
  float sum[hiddenSize];
};

class Experts {
public:
  Experts(Exchange &exchange, const kgen_threads &threads) : exchange(exchange), threads(threads) {}

  void run() {
    auto task = [](void *self, int64_t slot) { static_cast<Experts *>(self)->runSlot(slot); };
    threads.parallel_for(threads.user, slots, task, this);
    for (size_t index = 0; index < hiddenSize; ++index) {
      exchange.sum[index] = 0;
      for (size_t slot = 0; slot < slots; ++slot)
        exchange.sum[index] += exchange.weights[slot] * outputs[slot][index];
    }
  }

private:
  static constexpr size_t slots = picks + sharedExperts, width = 64;

  struct Expert {
    std::vector<float> gate = randomValues(width * hiddenSize, 0.1F);
    std::vector<float> up = randomValues(width * hiddenSize, 0.1F);
    std::vector<float> down = randomValues(hiddenSize * width, 0.2F);
  };

  static float rowTimes(const std::vector<float> &matrix, size_t row, const float *x, size_t size) {
    return std::inner_product(x, x + size, &matrix[row * size], 0.0F);
  }

  void runSlot(size_t slot) {
    const Expert &expert =
        experts[slot < picks ? exchange.ids[slot] : routedExperts + slot - picks];
    float inner[width];
    for (size_t row = 0; row < width; ++row) {
      float gate = rowTimes(expert.gate, row, exchange.hidden, hiddenSize);
      inner[row] =
          gate / (1 + std::exp(-gate)) * rowTimes(expert.up, row, exchange.hidden, hiddenSize);
    }
    for (size_t row = 0; row < hiddenSize; ++row)
      outputs[slot][row] = rowTimes(expert.down, row, inner, width);
  }

  Exchange &exchange;
  const kgen_threads &threads;
  std::vector<Expert> experts{routedExperts + sharedExperts};
  float outputs[slots][hiddenSize] = {};
};
