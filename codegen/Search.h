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
  /// Whether settings meet, at so many tokens, a fault that the model does not know. May be null.
  std::function<bool(const Settings &, int64_t tokens)> avoids;
};

class Search {
public:
  Search(const Scheduler &scheduler, plan::ScheduleOp draft, std::vector<Dial> dials)
      : scheduler(scheduler), draft(draft), dials(std::move(dials)),
        gemms(std::ssize(plan::gemmsOf(draft))) {}

  /// Improves `starts`, which has one for each range of token counts, and joins equal neighbours.
  /// With `joinsSimilar`, a range also takes the settings before it, if those seem as fast.
  std::vector<Settings> improve(llvm::ArrayRef<Settings> starts, bool joinsSimilar = false);

private:
  /// Turns one knob or two at a time, for as long as that gains anything.
  Settings improve(const Settings &start, const Dial &dial, int64_t tokens);
  Estimate estimate(const Settings &settings, int64_t tokens);

  const Scheduler &scheduler;
  plan::ScheduleOp draft;
  std::vector<Dial> dials;
  int64_t gemms;
  std::map<std::vector<int64_t>, Cost> costs;
};

} // namespace kgen::codegen
