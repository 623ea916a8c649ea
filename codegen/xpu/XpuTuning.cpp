// Default schedules for Intel's GPUs, from the facts of an Arc Pro B60 and the executor's
// estimates.
#include "codegen/gpu/Tuning.h"

namespace kgen::codegen {
namespace {

/// None of these is measured. Sizes and the memory's rate are published, latencies are the
/// executor's, what instructions cost is the H200's fit, and the other rates are estimates.
constexpr Device b60{.name = "an Arc Pro B60",
                     .units = 20,
                     .unitThreads = 1024,
                     .unitGroups = 64,
                     .unitRegisters = 128 * 1024,
                     .sharesRegisters = false,
                     .launch = 2.3,
                     .groupStart = 0.01,
                     .subgroupStart = 0.003,
                     .firstStarts = 0,
                     .cacheWait = 0.09,
                     .memoryWait = 0.19,
                     .exchange = 0.01,
                     .barrier = 0.04,
                     .startInstructions = 33.4,
                     .perInstruction = 0.572,
                     .perSlowInstruction = 3.52,
                     .perAccess = 2.68,
                     .perSpill = 10,
                     .idleInstructions = 100,
                     .dependentInstruction = 0.002,
                     .unitInstructions = 8 * 2400,
                     .access = 0.0005,
                     .extraLine = 0.00005,
                     .memoryRate = 420e3,
                     .cacheRate = 1.2e6,
                     .unitRate = 150e3,
                     .multiplyAdds = 49e6,
                     .gemmEfficiency = 0.302,
                     .weightLoad = 0.000919,
                     .operandLoad = 0.000425,
                     .localAccess = 0.000104,
                     .sumStore = 0.00019,
                     .prefetch = 0.00394,
                     .stepWait = 0.00181,
                     .stepMemoryWait = 0.0143,
                     .perGemmAccess = 6.6,
                     .perGemmSpill = 66.6,
                     .sharedByte = 2.32,
                     .cacheBytes = 28e6,
                     .keptBytes = 9e6};

/// Subgroups that the device runs at once: 20 cores of 8 engines, with 8 threads each.
constexpr int64_t deviceThreads = 1280;
/// Up to here, a selection among more than 128 elements keeps a whole subgroup.
constexpr int64_t longRowTokens = 2048;

/// Until every thread has a token, narrower teams only lengthen the chain of each.
int64_t narrowLanes(int64_t tokens, const Traits &traits) {
  int64_t subgroup = traits.target.getSubgroup();
  if (tokens <= deviceThreads || traits.narrow == 0)
    return subgroup;
  if (!traits.selects)
    return powerOfTwoWithin(traits.narrow / traits.vector, 1, subgroup);
  // Two tokens halve the serial part of a selection. With more, its chain outlasts the loads.
  int64_t mostEach = tokens <= longRowTokens ? 16 : 32;
  bool fitsHalf = traits.narrow <= mostEach * subgroup / 2;
  return fitsHalf ? powerOfTwoWithin(traits.narrow / 8, 1, subgroup / 2) : subgroup;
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
  // A row is usually far shorter than it may be.
  if (traits.stopsShort && fillsDevice)
    settings.coarsen *= 4;
  // Few tokens wait for memory, and not for the instructions that this adds.
  if (!fillsDevice && traits.stopsShort)
    settings.leading = 4;
}

void chooseGemm(Settings &settings, int64_t tokens, const Traits &traits,
                const GemmLimits &limits) {
  chooseTiles(settings, tokens, traits, limits);
  // The first schedule also serves misaligned calls, whose loads take more registers.
  if (tokens <= 16 && traits.computesOperand)
    settings.outputs = 1;
  settings.registers = 64;
  bool hasBlocks = traits.target.has(plan::Feature::RowBlocks);
  // Rows that a stage reads again stay in the 18 MB cache up to about 512 tokens. An operand that
  // the GEMM must compute is slow much sooner.
  bool fuses = hasBlocks && traits.rereadsOperand && traits.outputTiles <= settings.outputs &&
               tokens > (traits.computesOperand ? 256 : 512);
  settings.prefetch = hasBlocks && !traits.computesOperand;
  if (fuses) {
    settings.fuseTokens = 16;
    settings.lanes = 1;
    // The fewest lanes whose registers hold the row between its sum and its store.
    int64_t held = traits.target.getRegisters() / 2;
    settings.wideLanes = powerOfTwoWithin(llvm::divideCeilSigned(traits.collectiveSweep, held), 64,
                                          traits.target.getLargestGroup());
  } else if (tokens > 512 && !traits.computesOperand) {
    settings.tokenSubgroups = 4;
  }
}

Settings settingsFor(int64_t tokens, const Traits &traits, const GemmLimits &limits) {
  Settings settings;
  settings.lanes = narrowLanes(tokens, traits);
  settings.group = tokens <= 64 ? 32 : 128;
  settings.stageRegisters = 64;
  chooseWideTeams(settings, tokens, traits);
  if (traits.gemm)
    chooseGemm(settings, std::min<int64_t>(tokens, 1 << 20), traits, limits);
  return settings;
}

} // namespace

Tuning xpuTuning(int64_t mostTiles) {
  return {.device = b60,
          .limits = {.vector = 16,
                     .plainVector = 16,
                     .mostTokens = 16,
                     .mostTiles = mostTiles,
                     .mostBesideWork = mostTiles / 2,
                     .loadedWords = 32,
                     .termsShareSums = true},
          .ranges = {16, 64, 256, 512, deviceThreads, longRowTokens, INT64_MAX},
          .searched = {{&Settings::pieceTurns, {1, 2, 4}},
                       {&Settings::stageRegisters, {64}},
                       {&Settings::vector, {8}},
                       {&Settings::tokens, {1}},
                       {&Settings::outputs, {1, 2, 3, 4, 6}},
                       {&Settings::outputSubgroups, {0}},
                       {&Settings::rounds, {1}},
                       {&Settings::registers, {64}}},
          .registers = {0, 64, 80, 127, 128, 168, 255},
          .choose = settingsFor};
}

} // namespace kgen::codegen
