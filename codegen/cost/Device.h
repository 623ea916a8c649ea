// What the cost model knows of a device.
#pragma once

#include "llvm/ADT/StringRef.h"

namespace kgen::codegen {

/// Times are in microseconds, and rates are for one microsecond. A *unit* is a core of the device.
struct Device {
  llvm::StringLiteral name;
  double units = 0;
  // What one unit holds at once.
  double unitThreads = 0, unitGroups = 0, unitRegisters = 0;
  /// Whether a lane takes only the registers that it needs, up to its launch's limit.
  bool sharesRegisters = false;

  double launch = 0;
  double headStart =
      0; ///< Of a GEMM, or the launch after it, if that starts while other work drains.
  double groupStart = 0, subgroupStart = 0;
  double firstStarts = 0; ///< For each of the first two groups of a unit, which nothing hides.
  double cacheWait = 0, memoryWait = 0; ///< The second adds to the first.
  double exchange = 0, barrier = 0;
  /// The instructions that a subgroup starts with, and that each of a demand's counts stands for.
  double startInstructions = 0, perInstruction = 0, perSlowInstruction = 0, perAccess = 0,
         perSpill = 0;
  double perRanking = 0, perNarrowing = 0, perScattered = 0; ///< Beyond what any instruction costs.
  double idleInstructions = 0; ///< Of a subgroup that lies past a run-time length.
  double dependentInstruction = 0;
  double unitInstructions = 0;                        ///< Of subgroups.
  double access = 0, extraLine = 0;                   ///< The time of a unit's path to its cache.
  double memoryRate = 0, cacheRate = 0, unitRate = 0; ///< Bytes.
  double multiplyAdds = 0;
  double gemmEfficiency = 1; ///< The share of that rate which our GEMMs' products reach.
  /// The time of a unit's path to its cache, for each of a GEMM's accesses.
  double weightLoad = 0, operandLoad = 0, localAccess = 0, sumStore = 0, prefetch = 0;
  double stepWait = 0, stepMemoryWait = 0;    ///< The second adds to the first.
  double perGemmAccess = 0, perGemmSpill = 0; ///< Instructions.
  /// A GEMM's bytes that others read too cross from the shared cache, at so many times the cost.
  double sharedByte = 1;
  double cacheBytes = 0; ///< In flight, at which half of what is read again has left the cache.
  double keptBytes = 0;  ///< That stay in the cache from one launch to the next.
  /// Whether a store first fetches its line, unless it is streamed.
  bool readsBeforeWriting = false;
};

} // namespace kgen::codegen
