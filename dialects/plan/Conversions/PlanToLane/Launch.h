#pragma once

#include "dialects/plan/Conversions/PlanToLane/Builder.h"

namespace kgen::lane {

/// Fills the function of `b`, which declareLaunch has made.
void lowerLaunch(Builder &b, plan::LaunchOp op);

/// The same, for one that has clusters.
void lowerClusters(Builder &b, plan::LaunchOp op);

} // namespace kgen::lane
