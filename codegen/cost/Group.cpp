#include "codegen/cost/Group.h"

namespace kgen::codegen {
namespace {

// How a demand's counts become a device's. docs/performance.md says how they were fitted.
constexpr double perKeptValue = 1.57, perAllowedRegister = 0.101;
constexpr double leastPerKeptValue = 0.448;
constexpr double usualRegisters = 22.7, perHeldWord = 1.26, loopRegisters = 29.5;
constexpr double leastRegisters = 27.2, leastPerHeldWord = 0.998;
/// The shares of a group's own instructions and bytes that its waits do not hide.
constexpr double unhiddenWork = 0.525, unhiddenBytes = 0.947;

// The same for a GEMM.
constexpr double gemmRegisters = 16.6, unlimitedRegisters = 8.59, perSumWord = 0.862,
                 perTurnWord = 0.766, perStepWord = 0.172;
constexpr double leastPerSumWord = 0.959, leastPerStepWord = 0.879, perGemmInstruction = 1.55;
constexpr double unhiddenGemmBytes = 0.841, unhiddenGemmAccesses = 0.204;

} // namespace

double registersFor(const Demand &part, double most, bool isLimited) {
  double stage = usualRegisters + perHeldWord * part.heldWords + perKeptValue * part.keptValues +
                 perAllowedRegister * most + (part.waits > 2 ? loopRegisters : 0);
  if (!part.hasMatrixLoop())
    return stage;
  return std::max(stage, gemmRegisters + (isLimited ? 0 : unlimitedRegisters) +
                             perSumWord * part.sumWords +
                             perTurnWord * std::max(part.turnWords, part.stepWords) +
                             perStepWord * part.stepWords);
}

bool maySpill(const Demand &part, double mostRegisters) {
  constexpr int64_t spare = 48;
  return part.hasMatrixLoop() && part.sumWords + part.stepWords / 2 + spare > mostRegisters;
}

GroupTimes::GroupTimes(const Demand &part, const Device &device, double subgroups,
                       double mostRegisters, double missed, double tokens) {
  bool isGemm = part.hasMatrixLoop();
  double spilled = part.heldWords > 0
                       ? std::max(leastRegisters + leastPerHeldWord * part.heldWords +
                                      leastPerKeptValue * part.keptValues - mostRegisters,
                                  0.0)
                       : 0;
  // A GEMM that is short of registers first has fewer loads in flight, and then spills.
  double room = mostRegisters - leastPerSumWord * part.sumWords;
  double stepWaits =
      part.stepWaits *
      std::max(perTurnWord * part.turnWords / std::max({room, perTurnWord * part.stepWords, 1.0}),
               1.0);
  double instructions =
      device.startInstructions +
      device.perInstruction * part.instructions * (isGemm ? perGemmInstruction : 1) +
      device.perSlowInstruction * part.slowInstructions + device.perAccess * part.accesses +
      device.perSpill * spilled + device.perRanking * part.ranking +
      device.perNarrowing * part.narrowings + device.perScattered * part.scattered +
      device.perGemmAccess *
          (part.weightLoads + part.operandLoads + part.localAccesses + part.sumStores) +
      device.perGemmSpill * stepWaits * std::max(leastPerStepWord * part.stepWords - room, 0.0);

  chain = part.waits * (device.cacheWait + missed * device.memoryWait) +
          stepWaits * (device.stepWait + missed * device.stepMemoryWait) +
          part.exchanges * device.exchange + part.barriers * device.barrier +
          instructions * device.dependentInstruction;
  issue =
      subgroups * (instructions / device.unitInstructions +
                   part.products * device.units / (device.multiplyAdds * device.gemmEfficiency));
  if (part.hasShortTiles)
    issue *= tokens * static_cast<double>(part.grid.groupsPerTile) /
             static_cast<double>(part.grid.tokensPerTile);
  transfer = (part.bytes + part.bytesAgain + part.cachedBytes * (isGemm ? device.sharedByte : 1)) *
             tokens / device.unitRate;
  accesses =
      subgroups * (part.accesses * device.access + part.extraLines * device.extraLine +
                   part.weightLoads * device.weightLoad + part.operandLoads * device.operandLoad +
                   part.localAccesses * device.localAccess + part.sumStores * device.sumStore +
                   part.prefetches * device.prefetch);
  life = chain + (isGemm ? unhiddenGemmBytes * transfer + unhiddenGemmAccesses * accesses
                         : unhiddenWork * issue + unhiddenBytes * transfer);
}

} // namespace kgen::codegen
