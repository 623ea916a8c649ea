// How long a schedule takes on a device, and what it waits for.
#pragma once

#include "codegen/cost/Demand.h"

namespace kgen::codegen {

/// What stands for any large number of tokens.
inline constexpr int64_t manyTokens = 8192;

/// Times are in microseconds, and rates are for one microsecond. A *unit* is a core of the device.
struct Device {
  llvm::StringLiteral name;
  double units;
  // What one unit holds at once.
  double unitThreads, unitGroups, unitRegisters;
  /// Whether a lane takes only the registers that it needs, up to its launch's limit.
  bool sharesRegisters;

  double launch;
  double groupStart, subgroupStart;
  double firstStarts; ///< For each of the first two groups of a unit, which nothing hides.
  double cacheWait, memoryWait; ///< The second adds to the first.
  double exchange, barrier;
  double dependentInstruction;
  double unitInstructions;                ///< Of subgroups.
  double access, extraLine;               ///< The time of a unit's path to its cache.
  double memoryRate, cacheRate, unitRate; ///< Bytes.
  double multiplyAdds;
  double cacheBytes;
  double keptBytes; ///< That stay in the cache from one launch to the next.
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

/// The demands of a schedule, which need its IR no longer.
class Cost {
public:
  /// The settings must have been applied, and nothing else.
  explicit Cost(plan::ScheduleOp schedule);

  Estimate on(const Device &device, int64_t tokens) const;
  /// One launch that moves each byte once, or multiplies at the peak rate.
  double floorOn(const Device &device, int64_t tokens) const;
  /// The loop that does most of what limits the call.
  mlir::Location culprit(Limit limit) const;

private:
  struct Launch {
    int64_t threads, registers;
    llvm::SmallVector<Demand, 1> parts;
  };
  Estimate timeOf(const Launch &launch, const Device &device, double tokens, double missed,
                  double bytesBefore) const;

  llvm::SmallVector<Launch, 1> launches;
  double subgroup;
  double leastBytes = 0; ///< Of a token.
};

} // namespace kgen::codegen
