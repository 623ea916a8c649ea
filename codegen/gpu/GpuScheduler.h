// The policies of a device that has groups of subgroups. Each such target gives its own numbers.
#pragma once

#include "codegen/Backend.h"

namespace kgen::codegen {

Policy gpuPolicy(int64_t largestGroup);

struct GemmLimits {
  int64_t vector;         ///< Consecutive elements of the operand that a lane takes at once.
  int64_t plainVector;    ///< The same, for an operand that is only loaded.
  int64_t mostTiles;      ///< Of outputs, that a lane has registers for.
  int64_t mostBesideWork; ///< The same, while it also computes its operand.
};

class GpuScheduler : public Scheduler {
public:
  explicit GpuScheduler(GemmLimits limits) : limits(limits) {}

  std::pair<plan::SplitAttr, plan::PackingAttr> chooseSplit(plan::ContractionOp op) const override;
  std::vector<Settings> defaults(plan::ScheduleOp draft) const override;
  void apply(const Settings &settings, plan::ScheduleOp schedule) const override;
  void sizePack(plan::PackOp pack) const override;

private:
  std::vector<Knob> knobs(plan::TargetAttr target, plan::ScheduleOp draft) const override;

  GemmLimits limits;
};

} // namespace kgen::codegen
