#include "codegen/gpu/Search.h"

namespace kgen::codegen {

double Search::microseconds(const Settings &settings, int64_t tokens) {
  std::vector<int64_t> key;
  key.reserve(knobs.size());
  for (const Knob &knob : knobs)
    key.push_back(settings.*knob.field);
  auto found = costs.find(key);
  if (found == costs.end())
    found = costs.emplace(key, scheduler.costOf(settings, draft)).first;
  return found->second.on(device, tokens).microseconds;
}

std::vector<Settings> Search::neighboursOf(const Settings &settings) const {

  std::vector<Settings> all;
  for (auto [number, knob] : llvm::enumerate(knobs)) {
    llvm::append_range(all, turn(settings, knob, INT64_MAX));
    for (const Settings &first : turn(settings, knob, 1))
      for (const Knob &other : llvm::drop_begin(knobs, number + 1))
        llvm::append_range(all, turn(first, other, 1));
  }
  return all;
}

Settings Search::improve(const Settings &start, int64_t tokens) {
  // The model cannot tell smaller gains from none.
  constexpr double leastGain = 1.02, leastGainInAll = 1.06;
  Settings settings = start;
  for (bool hasMoved = true; std::exchange(hasMoved, false);) {
    double least = microseconds(settings, tokens) / leastGain;
    for (const Settings &neighbour : neighboursOf(settings)) {
      if (double time = microseconds(neighbour, tokens); time < least * (1 - 1e-6)) {
        least = time;
        settings = neighbour;
        hasMoved = true;
      }
    }
  }
  return microseconds(start, tokens) > leastGainInAll * microseconds(settings, tokens) ? settings
                                                                                       : start;
}

} // namespace kgen::codegen
