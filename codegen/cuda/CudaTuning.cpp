// Default schedules for NVIDIA's GPUs, as measured on an H200.
#include "codegen/gpu/Tuning.h"

namespace kgen::codegen {
namespace {

/// The times and rates are fitted to measurements.
constexpr Device h200{.name = "an H200",
                      .units = 132,
                      .unitThreads = 2048,
                      .unitGroups = 32,
                      .unitRegisters = 65536,
                      .sharesRegisters = true,
                      .launch = 1.07,
                      .headStart = 0.28,
                      .groupStart = 0.0847,
                      .subgroupStart = 0.00129,
                      .firstStarts = 0.027,
                      .cacheWait = 0.0332,
                      .memoryWait = 0.276,
                      .exchange = 0.00884,
                      .barrier = 0.0136,
                      .startInstructions = 33.4,
                      .perInstruction = 0.572,
                      .perSlowInstruction = 3.52,
                      .perAccess = 2.68,
                      .perSpill = 10,
                      .idleInstructions = 16.7,
                      .dependentInstruction = 0.000374,
                      .unitInstructions = 4.94e3,
                      .access = 0.00133,
                      .extraLine = 0.000136,
                      .memoryRate = 4.65e6,
                      .cacheRate = 1.34e7,
                      .unitRate = 1.46e5,
                      .multiplyAdds = 4e8,
                      .gemmEfficiency = 0.98,
                      .weightLoad = 0.00398,
                      .operandLoad = 0.000112,
                      .localAccess = 0.00166,
                      .sumStore = 0.0083,
                      .stepWait = 0.12,
                      .stepMemoryWait = 0.0165,
                      .perGemmAccess = 4.17,
                      .perGemmSpill = 15.5,
                      .sharedByte = 1.77,
                      .cacheBytes = 4.33e7,
                      .keptBytes = 1e7};

/// Many tokens must not each fetch the weights from the shared cache.
void chooseGemmLoop(Settings &settings, int64_t tokens, const Traits &traits) {
  bool isOneBlock = traits.outputTiles <= settings.outputs;
  settings.registers = traits.target.getRegisters();
  if (traits.computesOperand) {
    if (tokens <= 256 && isOneBlock)
      settings.tokens = 1;
    // Weights that fit stay in registers while tokens stream past, each loaded a round ahead.
    if (tokens <= 256 || !isOneBlock || traits.weightWords > traits.target.getRegisters() * 3 / 4)
      return;
    settings.tokens = tokens <= 2048 ? 1 : 2;
    settings.rounds = 8;
    settings.prefetch = 1;
    settings.registers = 255;
  } else if (tokens > 2048) {
    // Subgroups that walk the same chunks find the weights in their own cache.
    settings.tokenSubgroups = 4;
    settings.tokens = std::min<int64_t>(settings.tokens, isOneBlock ? 2 : 4);
    settings.registers = isOneBlock ? traits.target.getRegisters() : 0;
  }
}

/// Many outputs are bound by what the groups read from the shared cache, so a group takes as many
/// tokens as leave the device full. With 128, its subgroups find the weights in their unit's cache,
/// which is as fast as a tile in shared memory and needs no barriers. With 64, the tile is faster.
void chooseLargeGroups(Settings &settings, int64_t tokens, const Traits &traits) {
  if (traits.computesOperand || traits.outputs <= fewOutputs)
    return;
  if (fillsDevice(traits, tokens, 128, 4)) {
    // A fifth tile needs every register, and pays only where it leaves no block part empty.
    bool takesFive = traits.outputTiles % 5 == 0 && fillsDevice(traits, tokens, 256, 5);
    settings.setGemm(0, {.tokens = 4,
                         .outputs = takesFive ? 5 : 4,
                         .tokenSubgroups = 4,
                         .registers = takesFive ? 255 : 0});
  } else if (fillsDevice(traits, tokens, 64, 4) && tokens > 128) {
    settings.setGemm(
        0,
        {.tokens = 4, .outputs = 2, .tokenSubgroups = 2, .outputSubgroups = 2, .registers = 255});
  } else if (settings.tokens * settings.outputs >= 8) {
    settings.registers = 0;
  }
}

/// A launch that starts early is put on the units that are free. If those are few, a narrow stage
/// crowds them, and takes several times as long.
bool crowds(const Settings &settings, int64_t tokens, const Traits &traits) {
  int64_t groups =
      llvm::divideCeilSigned(tokens, settings.tokens * traits.target.getMatrix().getTokens()) *
      traits.slices * llvm::divideCeilSigned(traits.outputTiles, settings.outputs);
  int64_t units = traits.target.getComputeUnits();
  return !traits.hasSecondGemm && traits.narrow > 0 && settings.handover == 1 && groups <= units &&
         8 * groups > 7 * units;
}

void chooseHandover(Settings &settings, int64_t tokens, const Traits &traits) {
  if (traits.hasSecondGemm || traits.narrow == 0)
    return;
  bool leavesFew = tokens <= 64 && settings.tokens == 1 && crowds(settings, tokens, traits);
  if (tokens > 64 || (leavesFew && traits.computesOperand))
    settings.handover = 0;
  else if (leavesFew)
    settings.tokens = 2;
}

/// A lane that also computes the operand, or sums a wide value, has room for fewer weights.
Settings clusterSettings(const Traits &traits) {
  return {.lanes = 8,
          .wideLanes = traits.target.getLargestGroup(),
          .group = 32,
          .registers = traits.computesOperand || traits.collectiveSweep > 0 ? 96 : 144,
          .stageRegisters = 40,
          .handover = 0,
          .clusterDepth = 2};
}

/// A row is usually far shorter than it may be. With few tokens, the lanes and groups that find
/// nothing to do cost no time. With many, they do.
void chooseRunTimeLoops(Settings &settings, int64_t tokens, const Traits &traits) {
  // Those turns keep their loads for the stores that follow a reduction.
  if (traits.reduces || tokens <= 64)
    settings.leading =
        tokens <= 64 && (traits.collectiveSweep > 0 || (traits.reduces && !traits.selects)) ? 4 : 2;
  if (tokens <= 8 && traits.canRepeat && traits.isOneLaunch) {
    settings.wideLanes /= 2;
    settings.repeats = 4;
  }
  // Groups that lie past the row's end must still be started.
  if (traits.hasPieces && traits.canFuse)
    settings.group = 128;
  if (tokens > 64)
    settings.coarsen = traits.collectiveSweep > 0 ? 8 : tokens <= 512 ? 4 : 16;
}

/// Few tokens want every lane busy with the shortest chain. Many want the fewest instructions, so
/// each lane takes more elements and the serial part of a stage serves several tokens at once.
Settings settingsFor(int64_t tokens, const Traits &traits, const GemmLimits &limits) {
  // Up to here the rows stay in cache between launches, and clusters take long to start.
  if (traits.suitsClusters && tokens > 1024)
    return clusterSettings(traits);
  Settings settings;
  settings.lanes = traits.target.getSubgroup();
  settings.stageRegisters = tokens <= (traits.gemm ? 256 : 64) && traits.collectiveSweep > 0
                                ? traits.target.getRegisters()
                                : 64;
  if (tokens > 512 && !traits.selects && traits.gemm)
    settings.lanes = 8;
  else if (tokens > 256 && !traits.selects && traits.gemm && traits.sharedSweep > 0)
    settings.lanes = 16;
  else if (tokens > (traits.selects ? 2048 : 4096) && traits.narrow > 0)
    settings.lanes = powerOfTwoWithin(
        traits.narrow / (traits.selects ? traits.target.getRegisters() / 4 : traits.vector), 1,
        traits.target.getSubgroup());

  settings.group = tokens <= 256 ? 32 : tokens <= 512 ? 64 : 128;

  if (traits.collectiveSweep > 0) {
    int64_t turns = (tokens <= 64 ? 1 : 2) * (traits.stopsShort && !traits.gemm ? 2 : 1);
    if (traits.scans)
      turns *= 4;
    // The narrow stage beside that of a GEMM has groups of the same size.
    settings.wideLanes = powerOfTwoWithin(traits.collectiveSweep / (traits.vector * turns), 64,
                                          traits.gemm ? 128 : traits.target.getLargestGroup());
  } else if (traits.gemm) {
    settings.wideLanes = tokens > 64 ? 128 : 64;
    settings.coarsen = tokens > 64 ? 4 : 1;
  } else {
    settings.wideLanes = tokens > 8 && tokens <= 512 ? 256 : 64;
    settings.vector = tokens <= 512 ? 4 : 8;
  }

  // A unit starts a group in the time that it takes to move 3 KB.
  if (tokens > 512 && !traits.gemm && !traits.canFuse && traits.tokenBytes < 4 * traits.sharedSweep)
    settings.coarsen = 4;
  if (traits.stopsShort && !traits.gemm)
    chooseRunTimeLoops(settings, tokens, traits);
  // After an ordinary kernel, the wait of an early start costs a lone launch more than it gains.
  settings.overlap = 0;
  if (traits.gemm) {
    chooseTiles(settings, std::min<int64_t>(tokens, 1 << 20), traits, limits);
    chooseGemmLoop(settings, tokens, traits);
    chooseLargeGroups(settings, std::min<int64_t>(tokens, 1 << 20), traits);
    chooseHandover(settings, tokens, traits);
    bool isOneWave = !traits.computesOperand && tokens > 256 && tokens <= 512;
    // Tiled groups that start early crowd the few units that are free.
    settings.overlap =
        (isOneWave && settings.handover == 1) || settings.outputSubgroups > 0 ? 0 : 1;
  }
  return settings;
}

} // namespace

Tuning cudaTuning() {
  // With 16 plain elements each, four lanes ask for a whole line at once.
  return {.device = h200,
          .limits = {.vector = 8,
                     .plainVector = 16,
                     .mostTokens = 32,
                     .mostTiles = 4,
                     .mostBesideWork = 4,
                     .loadedWords = 160},
          .ranges = {8, 64, 256, 512, 1024, 2048, 4096, INT64_MAX},
          .moreRanges = {128},
          .searched = {{&Settings::pieceTurns, {1, 2, 4}},
                       {&Settings::group, {32, 64, 128, 256}},
                       {&Settings::stageRegisters, {40, 64, 128}},

                       {&Settings::fuseTokens, {0}},
                       {&Settings::registers, {96, 128, 168, 255}},
                       {&Settings::rounds, {}},
                       {&Settings::prefetch, {}},
                       {&Settings::outputs, {1, 2, 4}},
                       {&Settings::tokenSubgroups, {0, 4, 8}}},
          .registers = {0, 64, 80, 96, 128, 144, 168, 255},
          .hasClusters = true,
          .choose = settingsFor,
          .crowds = crowds};
}

} // namespace kgen::codegen
