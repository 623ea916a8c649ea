// The policies of a device that has groups of subgroups. Each such target gives its own numbers.
#pragma once

#include "codegen/Backend.h"
#include "codegen/gpu/Tuning.h"

namespace kgen::codegen {

Policy gpuPolicy(int64_t largestGroup);

class GpuScheduler : public Scheduler {
public:
  explicit GpuScheduler(Tuning tuning) : tuning(std::move(tuning)) {}

  std::pair<plan::SplitAttr, plan::PackingAttr> chooseSplit(plan::ContractionOp op) const override;
  std::vector<Settings> defaults(plan::ScheduleOp draft) const override;
  std::optional<Settings> withoutWorkspace(plan::ScheduleOp draft) const override;
  void apply(const Settings &settings, plan::ScheduleOp schedule) const override;
  void sizePack(plan::PackOp pack) const override;

  const Device *device() const override { return &tuning.device; }

private:
  std::vector<Knob> knobs(plan::TargetAttr target, plan::ScheduleOp draft) const override;

  Tuning tuning;
};

} // namespace kgen::codegen
