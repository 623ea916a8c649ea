// How long a schedule takes on a device, and what it waits for.
#pragma once

#include "codegen/cost/Demand.h"

namespace kgen::codegen {

/// What stands for any large number of tokens.
inline constexpr int64_t manyTokens = 8192;

/// Times are in microseconds, and rates are for one microsecond. A *unit* is a core of the device.
struct Device {
  llvm::StringLiteral name;
  double units = 0;
  // What one unit holds at once.
  double unitThreads = 0, unitGroups = 0, unitRegisters = 0;
  /// Whether a lane takes only the registers that it needs, up to its launch's limit.
  bool sharesRegisters = false;
  /// Whether predictions are close enough to tell a kernel at twice its floor from a good one.
  bool isPrecise = true;

  double launch = 0;
  double groupStart = 0, subgroupStart = 0;
  double firstStarts = 0; ///< For each of the first two groups of a unit, which nothing hides.
  double cacheWait = 0, memoryWait = 0; ///< The second adds to the first.
  double exchange = 0, barrier = 0;
  /// The instructions that a subgroup starts with, and that each of a demand's counts stands for.
  double startInstructions = 0, perInstruction = 0, perSlowInstruction = 0, perAccess = 0,
         perSpill = 0;
  double dependentInstruction = 0;
  double unitInstructions = 0;                        ///< Of subgroups.
  double access = 0, extraLine = 0;                   ///< The time of a unit's path to its cache.
  double memoryRate = 0, cacheRate = 0, unitRate = 0; ///< Bytes.
  double multiplyAdds = 0;
  double gemmEfficiency = 1; ///< The share of that rate which our GEMMs reach.
  double cacheBytes = 0;     ///< In flight, at which half of what is read again has left the cache.
  double keptBytes = 0;      ///< That stay in the cache from one launch to the next.
};

enum class Limit : uint8_t {
  Launches,
  Latency,
  Instructions,
  Memory,
  Cache,
  Accesses,
  GroupStarts
};
llvm::StringRef nameOf(Limit limit);

struct Estimate {
  double microseconds = 0;
  Limit limit = Limit::Launches;
};

/// The model knows no run-time size, and nothing that tokens do together.
bool isPredictable(plan::ScheduleOp draft);

/// The demands of a schedule, which need its IR no longer.
class Cost {
public:
  /// The settings must have been applied, and nothing else.
  explicit Cost(plan::ScheduleOp schedule);

  Estimate on(const Device &device, int64_t tokens) const;
  /// One launch that moves each byte once and computes each element once, at the peak rates.
  double floorOn(const Device &device, int64_t tokens) const;
  /// The loop that does most of what limits the call.
  mlir::Location culprit(Limit limit) const;

private:
  struct Launch {
    int64_t threads, registers;
    llvm::SmallVector<Demand, 1> parts;
  };
  double missedShare(const Device &device, double tokens) const;
  Estimate timeOf(const Launch &launch, const Device &device, double tokens, double missed,
                  double bytesBefore) const;

  llvm::SmallVector<Launch, 1> launches;
  double subgroup;
  double leastBytes = 0; ///< Of a token.
};

} // namespace kgen::codegen
