// From a normalised row kernel to its plans.
#pragma once

#include "dialects/plan/IR/Plan.h"
#include "dialects/plan/Transforms/Machine.h"
#include "dialects/plan/Transforms/Partition.h"
#include "dialects/plan/Transforms/Schedule.h"

namespace kgen::plan {

/// Turns each large `@` with a weight into a `plan.contraction` and a sum over its slices.
void findContractions(row::KernelOp kernel, const Machine &machine);

/// Replaces a division by a product with a reciprocal, unless a rounding or comparison could tell.
void chooseDivisions(row::KernelOp kernel, const Machine &machine);

/// Decides every fused multiply-add and the order of every reduction. Whatever follows only
/// chooses where and when an op runs, so a token's bits are the same in every plan.
void fixArithmetic(row::KernelOp kernel, const Machine &machine);

/// Appends to `module` the launches that compute `partition` under `schedule`.
ScheduleOp buildPlan(mlir::ModuleOp module, const Partition &partition, const Schedule &schedule,
                     const Machine &machine);

/// What a stage may use, and has used, of the two memories.
struct MemoryBudget {
  int64_t localBytesLeft = 0;
  int64_t workspaceBytesPerToken = 0;
};

/// Decides which values of a stage are computed once, and where they are kept.
void assignHomes(StageOp stage, const Machine &machine, MemoryBudget &budget);

} // namespace kgen::plan
