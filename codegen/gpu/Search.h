// Looks for the settings that the cost model likes best.
#pragma once

#include "codegen/Scheduler.h"
#include "codegen/cost/Estimate.h"

#include <map>

namespace kgen::codegen {

class Search {
public:
  /// Only the `knobs` are turned.
  Search(const Scheduler &scheduler, plan::ScheduleOp draft, const Device &device,
         std::vector<Knob> knobs)
      : scheduler(scheduler), draft(draft), device(device), knobs(std::move(knobs)) {}

  double microseconds(const Settings &settings, int64_t tokens);
  /// Turns one knob or two at a time, for as long as that gains anything.
  Settings improve(const Settings &start, int64_t tokens);

private:
  std::vector<Settings> neighboursOf(const Settings &settings) const;

  const Scheduler &scheduler;
  plan::ScheduleOp draft;
  const Device &device;
  std::vector<Knob> knobs;
  std::map<std::vector<int64_t>, Cost> costs;
};

} // namespace kgen::codegen
