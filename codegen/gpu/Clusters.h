// Schedules in which a cluster of groups keeps a GEMM's weights on chip, and takes each token
// through the GEMM and the wide stage after it before its rows leave the cache.
#pragma once

#include "codegen/Scheduler.h"

namespace kgen::codegen {

/// Whether the draft is one GEMM that fits a cluster, and then a wide stage that reads its rows
/// again.
bool suitsClusters(plan::ScheduleOp draft);

/// Joins those two, once the stages are sized. A narrow stage gets a launch after them.
void fuseOnClusters(plan::ScheduleOp schedule, const Settings &settings);

} // namespace kgen::codegen
