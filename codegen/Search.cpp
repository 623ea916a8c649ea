#include "codegen/Search.h"

namespace kgen::codegen {
namespace {

std::vector<Settings> neighboursOf(const Settings &settings, const Dial &dial) {
  std::vector<Settings> all;
  for (auto [number, knob] : llvm::enumerate(dial.knobs)) {
    llvm::append_range(all, turn(settings, knob, INT64_MAX, dial.gemm));
    for (const Settings &first : turn(settings, knob, 1, dial.gemm))
      for (const Knob &other : llvm::drop_begin(dial.knobs, number + 1))
        llvm::append_range(all, turn(first, other, 1, dial.gemm));
  }
  return all;
}

} // namespace

Estimate Search::estimate(const Settings &settings, int64_t tokens) {
  std::vector<int64_t> key = settings.values(gemms);
  auto found = costs.find(key);
  if (found == costs.end())
    found = costs.emplace(key, scheduler.costOf(settings, draft)).first;
  return found->second.on(*scheduler.device(), tokens);
}

Settings Search::improve(const Settings &start, const Dial &dial, int64_t tokens) {
  constexpr double leastStep = 1.02;
  Estimate first = estimate(start, tokens);
  Settings settings = start;
  double reached = first.microseconds;
  for (bool hasMoved = true; std::exchange(hasMoved, false);) {
    double least = reached / leastStep;
    for (const Settings &neighbour : neighboursOf(settings, dial)) {
      Estimate next = estimate(neighbour, tokens);
      if (next.microseconds < least * (1 - 1e-6) && next.spilling <= first.spilling &&
          !(dial.avoids && dial.avoids(neighbour, tokens))) {
        reached = least = next.microseconds;
        settings = neighbour;
        hasMoved = true;
      }
    }
  }
  return first.microseconds > dial.leastGain * reached ? settings : start;
}

std::vector<Settings> Search::improve(llvm::ArrayRef<Settings> starts, bool joinsSimilar) {
  std::vector<Settings> all;
  for (Settings next : starts) {
    int64_t most = next.maxTokens;
    // A call of one token is the commonest of the first range, unless that is a GEMM's first tile.
    int64_t tokens = all.empty() && gemms == 0 ? 1 : std::min(most, manyTokens);
    // The model is too rough for a GEMM that shares its launch with a stage.
    if (isPredictable(draft) && next.clusterDepth == 0 && next.fuseTokens <= 1) {
      for (const Dial &dial : dials)
        if (!dial.knobs.empty())
          next = improve(next, dial, tokens);
      // Each schedule is more code to build and to load, so it must be worth that. The last serves
      // calls of any size, and always is.
      constexpr double leastGain = 1.015;
      if (joinsSimilar && !all.empty() && most < INT64_MAX &&
          estimate(all.back(), tokens).microseconds <
              leastGain * estimate(next, tokens).microseconds)
        next = all.back();
    }
    next.maxTokens = most;
    if (!all.empty() && scheduler.print(all.back(), draft) == scheduler.print(next, draft))
      all.pop_back();
    all.push_back(next);
  }
  return all;
}

} // namespace kgen::codegen
