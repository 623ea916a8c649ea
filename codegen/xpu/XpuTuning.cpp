// Default schedules for Intel's GPUs, from the facts of an Arc Pro B60 and the executor's
// estimates.
#include "codegen/gpu/Tuning.h"

namespace kgen::codegen {
namespace {

/// Subgroups that the device runs at once: 20 cores of 8 engines, with 8 threads each.
constexpr int64_t deviceThreads = 1280;

/// Until every thread has a token, narrower teams only lengthen the chain of each.
int64_t narrowLanes(int64_t tokens, const Traits &traits) {
  int64_t subgroup = traits.target.getSubgroup();
  if (tokens <= deviceThreads || traits.narrow == 0)
    return subgroup;
  int64_t each = traits.selects ? traits.target.getRegisters() / 4 : traits.vector;
  return powerOfTwoWithin(traits.narrow / each, 1, subgroup);
}

/// A thread costs some 60 instructions to start, so once the device is full each takes more turns.
void chooseWideTeams(Settings &settings, int64_t tokens, const Traits &traits) {
  int64_t vectors = std::max(traits.collectiveSweep, traits.sharedSweep) / traits.vector;
  bool fillsDevice = tokens > 64;
  if (traits.collectiveSweep > 0) {
    settings.wideLanes =
        powerOfTwoWithin(vectors / (fillsDevice ? 4 : 1), 64, traits.target.getLargestGroup());
  } else {
    settings.wideLanes = 64;
    settings.coarsen = fillsDevice ? 8 : 1;
  }
}

Settings settingsFor(int64_t tokens, const Traits &traits, const GemmLimits &limits) {
  Settings settings;
  settings.lanes = narrowLanes(tokens, traits);
  settings.group = tokens <= 64 ? 32 : 128;
  settings.stageRegisters = traits.selects && tokens <= 64 ? 0 : 64;
  chooseWideTeams(settings, tokens, traits);
  if (traits.gemm) {
    chooseTiles(settings, std::min<int64_t>(tokens, 1 << 20), traits, limits);
    settings.registers = traits.target.getRegisters();
    if (tokens > deviceThreads / 4 && !traits.computesOperand)
      settings.tokenSubgroups = 4;
  }
  return settings;
}

} // namespace

Tuning xpuTuning(int64_t mostTiles) {
  return {.limits = {.vector = 16,
                     .plainVector = 16,
                     .mostTiles = mostTiles,
                     .mostBesideWork = mostTiles / 2},
          .ranges = {16, 64, 512, deviceThreads, INT64_MAX},
          .choose = settingsFor};
}

} // namespace kgen::codegen
