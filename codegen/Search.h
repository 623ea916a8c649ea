// Looks for the settings that the cost model likes best.
#pragma once

#include "codegen/Scheduler.h"

#include <map>

namespace kgen::codegen {

/// Knobs that act on each other, and so are turned together.
struct Dial {
  std::vector<Knob> knobs;
  /// A predicted gain below this is within the model's error for these knobs.
  double leastGain;
  int64_t gemm = 0;
};

class Search {
public:
  Search(const Scheduler &scheduler, plan::ScheduleOp draft, std::vector<Dial> dials)
      : scheduler(scheduler), draft(draft), dials(std::move(dials)),
        gemms(std::ssize(plan::gemmsOf(draft))) {}

  /// Improves `starts`, which has one for each range of token counts, and joins equal neighbours.
  std::vector<Settings> improve(llvm::ArrayRef<Settings> starts);

private:
  /// Turns one knob or two at a time, for as long as that gains anything.
  Settings improve(const Settings &start, const Dial &dial, int64_t tokens);
  Estimate estimate(const Settings &settings, int64_t tokens);
  bool hasGemm() const { return gemms > 0; }

  const Scheduler &scheduler;
  plan::ScheduleOp draft;
  std::vector<Dial> dials;
  int64_t gemms;
  std::map<std::vector<int64_t>, Cost> costs;
};

} // namespace kgen::codegen
