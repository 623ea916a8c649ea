// The policies of a CPU, where a group is the lanes of one vector.
#pragma once

#include "codegen/Scheduler.h"

namespace kgen::codegen {

class CpuScheduler : public Scheduler {
public:
  explicit CpuScheduler(plan::GemmMethod method) : method(method) {}

  std::pair<plan::SplitAttr, plan::PackingAttr> chooseSplit(plan::ContractionOp op) const override;
  std::vector<Settings> defaults(plan::ScheduleOp draft) const override;
  void apply(const Settings &settings, plan::ScheduleOp schedule) const override;
  void sizePack(plan::PackOp pack) const override;

  const Device *device() const override;

private:
  /// Adds a schedule that streams the largest calls, if the model expects that to pay.
  void addStreaming(std::vector<Settings> &all, plan::ScheduleOp draft) const;
  std::vector<Knob> knobs(plan::TargetAttr target, plan::ScheduleOp draft) const override;

  plan::GemmMethod method;
};

} // namespace kgen::codegen
