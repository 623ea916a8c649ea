// What one group takes on a device, from its demand.
#pragma once

#include "codegen/cost/Demand.h"
#include "codegen/cost/Device.h"

namespace kgen::codegen {

/// What a lane would take. The launch leaves it `most`, and may have stated no limit.
double registersFor(const Demand &part, double most, bool isLimited);
/// The compiler of a GEMM's code decides, so this errs towards yes.
bool maySpill(const Demand &part, double mostRegisters);

struct GroupTimes {
  /// `missed` is the share of first reads that go to memory. The group has `tokens` whole tokens'
  /// worth of work.
  GroupTimes(const Demand &part, const Device &device, double subgroups, double mostRegisters,
             double missed, double tokens);

  double chain = 0; ///< Of a subgroup's waits and dependent instructions.
  // For which the group has a part of its unit to itself.
  double issue = 0, transfer = 0, accesses = 0;
  double life = 0; ///< From its start to its end.
};

} // namespace kgen::codegen
