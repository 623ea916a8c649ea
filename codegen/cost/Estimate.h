// How long a schedule takes on a device, and what it waits for.
#pragma once

#include "codegen/cost/Demand.h"
#include "codegen/cost/Device.h"

namespace kgen::codegen {

/// What stands for any large number of tokens.
inline constexpr int64_t manyTokens = 8192;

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
  int64_t spilling = 0; ///< GEMMs that may spill registers.
};

/// The model knows nothing that tokens do together.
bool isPredictable(plan::ScheduleOp draft);
/// Whether a user may be told the predicted time. With AMX it serves only to compare the stages.
bool isReportable(plan::ScheduleOp draft);
/// If not, the model guesses them: see Workload::usual.
bool hasFixedSizes(plan::ScheduleOp draft);

/// The demands of a schedule, which need its IR no longer.
class Cost {
public:
  /// The settings must have been applied, and nothing else.
  explicit Cost(plan::ScheduleOp schedule);

  Estimate on(const Device &device, int64_t tokens) const;
  /// One launch that moves each byte once and computes each element once, at the peak rates.
  double floorOn(const Device &device, int64_t tokens) const;
  double leastBytesOfToken() const { return leastBytes; }
  /// The loop that does most of what limits the call.
  mlir::Location culprit(Limit limit) const;

private:
  struct Launch {
    int64_t threads, registers;
    bool startsEarly;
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
