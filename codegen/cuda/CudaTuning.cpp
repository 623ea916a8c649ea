// Default schedules for NVIDIA's GPUs, as measured on an H200.
#include "codegen/gpu/Tuning.h"

namespace kgen::codegen {
namespace {

/// Many tokens must not each fetch the weights from the shared cache.
void chooseGemmLoop(Settings &settings, int64_t tokens, const Traits &traits) {
  bool isOneBlock = traits.outputTiles <= settings.outputs;
  settings.registers = traits.target.getRegisters();
  if (traits.computesOperand) {
    // Weights that fit stay in registers while tokens stream past, each loaded a round ahead.
    if (tokens <= 256 || !isOneBlock || traits.weightWords > traits.target.getRegisters() * 3 / 4)
      return;
    settings.tokens = tokens <= 512 ? 1 : 2;
    settings.rounds = tokens > 512 && tokens <= 4096 ? 4 : 8;
    settings.prefetch = 1;
    settings.registers = 255;
  } else if (tokens > 2048) {
    // Subgroups that walk the same chunks find the weights in their own cache.
    settings.tokenSubgroups = 4;
    settings.tokens = std::min<int64_t>(settings.tokens, isOneBlock ? 2 : 4);
    settings.registers = isOneBlock ? traits.target.getRegisters() : 0;
  }
}

/// Few tokens want every lane busy with the shortest chain. Many want the fewest instructions, so
/// each lane takes more elements and the serial part of a stage serves several tokens at once.
Settings settingsFor(int64_t tokens, const Traits &traits, const GemmLimits &limits) {
  // Up to here the rows stay in cache between launches, and clusters take long to start.
  if (traits.suitsClusters && tokens > 1024)
    return {.lanes = 8, .wideLanes = 512, .registers = 128, .stageRegisters = 40, .handover = 0, .clusterDepth = 2};
  Settings settings;
  settings.lanes = traits.target.getSubgroup();
  settings.stageRegisters =
      tokens <= 64 && traits.collectiveSweep > 0 ? traits.target.getRegisters() : 64;
  settings.vector = tokens <= 64 && !traits.gemm ? 4 : 8;
  if (tokens > 512 && !traits.selects && traits.gemm)
    settings.lanes = 8;
  else if (tokens > (traits.selects ? 2048 : 4096) && traits.narrow > 0)
    settings.lanes = powerOfTwoWithin(
        traits.narrow / (traits.selects ? traits.target.getRegisters() / 4 : traits.vector), 1,
        traits.target.getSubgroup());

  settings.group = tokens <= 512 ? 32 : 128;

  int64_t turns = tokens <= 64 ? 1 : 2;
  if (traits.collectiveSweep > 0) {
    settings.wideLanes = powerOfTwoWithin(traits.collectiveSweep / (traits.vector * turns), 64,
                                          traits.target.getLargestGroup());
    if (traits.gemm) // The narrow stage beside it has groups of the same size.
      settings.wideLanes = std::min<int64_t>(settings.wideLanes, tokens <= 64 ? 128 : 256);
  } else {
    settings.wideLanes = traits.gemm && tokens > 64 ? 256 : 64;
    settings.coarsen = traits.gemm ? turns : 1;
  }
  if (traits.gemm) {
    chooseTiles(settings, std::min<int64_t>(tokens, 1 << 20), traits, limits);
    chooseGemmLoop(settings, tokens, traits);
  }
  // An early start measured slower for a plain GEMM of about one wave, for a sweep of very many
  // small groups, and for a selection that follows an ordinary kernel.
  bool isOneWave = traits.gemm && !traits.computesOperand && tokens > 256 && tokens <= 512;
  bool isManySmall = !traits.gemm && traits.sharedSweep > 0 && tokens > 2048;
  settings.overlap = isOneWave || isManySmall || (traits.selects && !traits.gemm) ? 0 : 1;
  return settings;
}

} // namespace

Tuning cudaTuning() {
  // With 16 plain elements each, four lanes ask for a whole line at once.
  return {.limits = {.vector = 8,
                     .plainVector = 16,
                     .mostTokens = 32,
                     .mostTiles = 4,
                     .mostBesideWork = 4,
                     .loadedWords = 160},
          .ranges = {8, 64, 256, 512, 1024, 2048, 4096, INT64_MAX},
          .registers = {0, 64, 80, 96, 128, 168, 255},
          .hasClusters = true,
          .choose = settingsFor};
}

} // namespace kgen::codegen
