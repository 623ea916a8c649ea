// The settings that a GPU takes, and its schedule for each range of token counts.
#include "codegen/Search.h"
#include "codegen/gpu/Clusters.h"
#include "codegen/gpu/Fusion.h"
#include "codegen/gpu/GpuScheduler.h"

#include <set>

using namespace mlir;

namespace kgen::codegen {
namespace {

std::vector<int64_t> powersOfTwo(int64_t least, int64_t most) {
  std::vector<int64_t> powers;
  for (int64_t power = least; power <= most; power *= 2)
    powers.push_back(power);
  return powers;
}

/// What the model must promise before a setting changes. It is rougher for selections, and can only
/// guess a run-time length.
constexpr double fineGain = 1.06, gemmGain = 1.12, roughGain = 1.25;

bool onlySelects(const Traits &traits) {
  return traits.selects && !traits.hasPieces && traits.sharedSweep + traits.collectiveSweep == 0;
}

bool onlyStreams(const Traits &traits) {
  return !traits.gemm && !traits.reduces && !traits.hasPieces && traits.narrow == 0;
}

bool isRough(const Traits &traits) { return onlySelects(traits) || traits.stopsShort; }

/// The model does not know what runs before a launch, what a GEMM gains by sharing one, or which
/// registers a selection needs.
bool isModelled(const Knob &knob, const Traits &traits) {
  return !llvm::is_contained({&Settings::overlap, &Settings::handover, &Settings::clusterDepth},
                             knob.field) &&
         !(traits.gemm && knob.field == &Settings::fuseTokens) &&
         !(onlySelects(traits) && knob.field == &Settings::stageRegisters);
}

std::vector<Dial> dialsOf(std::vector<Knob> knobs, const Traits &traits, const Tuning &tuning,
                          plan::ScheduleOp draft) {
  // More schedules of a long chain would multiply its code, for little gain.
  if (onlyStreams(traits))
    return {};
  Dial stages{.leastGain = isRough(traits) ? roughGain : fineGain},
      selection{.leastGain = roughGain};
  std::vector<Knob> ofGemms;
  for (Knob &knob : knobs) {
    for (const Knob &fewer : tuning.searched)
      if (knob.field == fewer.field)
        knob.choices = fewer.choices;
    bool isOfSelection = traits.selects && knob.field == &Settings::lanes;
    if (knob.matters && isModelled(knob, traits))
      (knob.isOwnToGemm() ? ofGemms
       : isOfSelection    ? selection.knobs
                          : stages.knobs)
          .push_back(knob);
  }
  std::vector<Dial> dials{stages, selection};
  if (traits.target.has(plan::Feature::EmulatedMatrix)) // The model has no facts of that.
    return dials;
  for (int64_t gemm = 0; gemm < std::ssize(plan::gemmsOf(draft)); ++gemm) {
    Traits own(draft, gemm);
    if (own.computesOperand) // The model's choices for those measured slower than the first guess.
      continue;
    dials.push_back(
        {ofGemms, gemmGain, gemm, [own, &tuning](const Settings &settings, int64_t tokens) {
           return tuning.crowds && tuning.crowds(settings, tokens, own);
         }});
  }
  return dials;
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
  bool pieces = !traits || traits->hasPieces;
  std::vector<int64_t> fused{0};
  if (!traits || traits->canFuse)
    fused.push_back(1);
  if (gemm && target.getUnitThreads() > 0)
    fused.insert(fused.end(), {16, 32});
  std::vector<int64_t> depths{0};
  if (tuning.hasClusters)
    depths.insert(depths.end(), {2, 3, 4});
  return {{&Settings::lanes, powersOfTwo(1, target.getSubgroup()), narrow},
          {&Settings::wideLanes, groups, wide || traits->canFuse},
          {&Settings::coarsen, powersOfTwo(1, stopsShort || !gemm ? 32 : 8), shared || pieces},
          {&Settings::repeats, powersOfTwo(1, 16), !traits || (traits->canRepeat && !gemm)},
          {&Settings::pieceTurns, powersOfTwo(1, 8), pieces},
          {&Settings::group, groups, !wide || pieces},
          {&Settings::tokens, {1, 2, 4}, gemm},
          {&Settings::outputs, {1, 2, 3, 4, 5, 6, 8}, gemm},
          {&Settings::tokenSubgroups, {0, 1, 2, 4, 8}, gemm},
          {&Settings::outputSubgroups, {0, 1, 2, 4}, !traits || traits->hasManyOutputs},
          {&Settings::rounds, {1, 2, 4, 8, 16}, gemm},
          {&Settings::prefetch, {0, 1}, gemm},
          {&Settings::registers, tuning.registers, gemm},
          {&Settings::stageRegisters, {0, 40, 64, 128}, true},
          {&Settings::vector, {2, 4, 8}, shared},
          {&Settings::leading, {1, 2, 4}, stopsShort},
          {&Settings::fuseTokens, fused, fused.size() > 1},
          {&Settings::clusterDepth, depths, !draft || suitsClusters(draft)},
          {&Settings::overlap, {0, 1}, overlaps},
          {&Settings::handover, {0, 1}, gemm && overlaps}};
}

std::optional<Settings> GpuScheduler::withoutWorkspace(plan::ScheduleOp draft) const {
  if (!canDropWorkspace(draft))
    return std::nullopt;
  plan::TargetAttr target = plan::targetOf(draft);
  return Settings{.lanes = target.getSubgroup(),
                  .wideLanes = target.getLargestGroup(),
                  .stageRegisters = 64,
                  .overlap = 0,
                  .fuseTokens = 1};
}

std::vector<Settings> GpuScheduler::defaults(plan::ScheduleOp draft) const {
  Traits traits(draft);
  traits.suitsClusters = suitsClusters(draft);
  std::vector<Settings> starts;
  std::set<int64_t> ranges(tuning.ranges.begin(), tuning.ranges.end());
  if (traits.hasManyOutputs)
    ranges.insert(tuning.moreRanges.begin(), tuning.moreRanges.end());
  for (int64_t most : ranges) {
    Settings next = tuning.choose(most, traits, tuning.limits);
    for (int64_t gemm = 1; gemm < std::ssize(plan::gemmsOf(draft)); ++gemm)
      next.setGemm(gemm, tuning.choose(most, Traits(draft, gemm), tuning.limits));
    next.maxTokens = most;
    starts.push_back(next);
  }
  return Search(*this, draft, dialsOf(knobs(traits.target, draft), traits, tuning, draft))
      .improve(starts, !traits.gemm && !isRough(traits) && !onlyStreams(traits));
}

} // namespace kgen::codegen
