// The settings that a GPU takes, and its schedule for each range of token counts.
#include "codegen/gpu/Clusters.h"
#include "codegen/gpu/GpuScheduler.h"

using namespace mlir;

namespace kgen::codegen {
namespace {

std::vector<int64_t> powersOfTwo(int64_t least, int64_t most) {
  std::vector<int64_t> powers;
  for (int64_t power = least; power <= most; power *= 2)
    powers.push_back(power);
  return powers;
}

} // namespace

std::vector<Knob> GpuScheduler::knobs(plan::TargetAttr target, plan::ScheduleOp draft) const {
  std::optional<Traits> traits;
  if (draft)
    traits.emplace(draft);
  bool gemm = !traits || traits->gemm;
  bool narrow = !traits || traits->narrow > 0;
  bool shared = !traits || traits->sharedSweep > 0;
  bool wide = shared || traits->collectiveSweep > 0;
  bool stopsShort = !traits || traits->stopsShort;
  bool overlaps = target.has(plan::Feature::OverlappedLaunches);
  auto groups = powersOfTwo(32, target.getLargestGroup());
  std::vector<int64_t> fused{0};
  if (target.getUnitThreads() > 0)
    fused.insert(fused.end(), {16, 32});
  std::vector<int64_t> depths{0};
  if (tuning.hasClusters)
    depths.insert(depths.end(), {2, 3, 4});
  return {{&Settings::lanes, powersOfTwo(1, target.getSubgroup()), narrow},
          {&Settings::wideLanes, groups, wide},
          {&Settings::coarsen, powersOfTwo(1, stopsShort ? 32 : 8), shared},
          {&Settings::group, groups, !wide},
          {&Settings::tokens, {1, 2, 4}, gemm},
          {&Settings::outputs, {1, 2, 3, 4, 6, 8}, gemm},
          {&Settings::tokenSubgroups, {0, 1, 2, 4, 8}, gemm},
          {&Settings::rounds, {1, 2, 4, 8, 16}, gemm},
          {&Settings::prefetch, {0, 1}, gemm},
          {&Settings::registers, tuning.registers, gemm},
          {&Settings::stageRegisters, {0, 40, 64, 128}, true},
          {&Settings::vector, {2, 4, 8}, shared},
          {&Settings::leading, {1, 2, 4}, stopsShort},
          {&Settings::fuseTokens, fused, gemm && fused.size() > 1},
          {&Settings::clusterDepth, depths, !draft || suitsClusters(draft)},
          {&Settings::overlap, {0, 1}, overlaps},
          {&Settings::handover, {0, 1}, gemm && overlaps}};
}

std::vector<Settings> GpuScheduler::defaults(plan::ScheduleOp draft) const {
  Traits traits(draft);
  traits.suitsClusters = suitsClusters(draft);
  std::vector<Settings> all;
  std::string last;
  for (int64_t tokens : tuning.ranges) {
    Settings next = tuning.choose(tokens, traits, tuning.limits);
    next.maxTokens = tokens;
    if (std::string name = print(next, draft); std::exchange(last, name) == name)
      all.pop_back();
    all.push_back(next);
  }
  return all;
}

} // namespace kgen::codegen
