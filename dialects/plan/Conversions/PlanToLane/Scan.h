#pragma once

#include "dialects/plan/Conversions/PlanToLane/Arguments.h"

namespace kgen::lane {

/// Each of `lanes` lanes takes a column through all the blocks. Only those in `mask` store.
void lowerScan(Builder &b, const Arguments &arguments, row::ScanOp op, int64_t lanes, Value mask);

} // namespace kgen::lane
