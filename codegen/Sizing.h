// The sums that every target's scheduler does alike.
#pragma once

#include "codegen/Scheduler.h"
#include "dialects/plan/Transforms/Workload.h"

namespace kgen::codegen {

/// Whether a stage has more elements in some domain than one subgroup should take.
bool isWide(const plan::Workload &work, plan::TargetAttr target);

/// Whether several groups could each do a stage's long reductions, and then share its long stores.
bool canRepeat(plan::StageOp stage, const plan::Workload &work);

/// 1 if bf16 holds each element exactly, else 2.
int64_t bf16Terms(mlir::Value value);

/// Whether the operand is only loaded.
bool hasPlainOperand(plan::ContractionOp op);

struct SplitRequest {
  plan::GemmMethod method;
  int64_t vector;
  int64_t step; ///< Columns that a chunk is a multiple of.
  int64_t mostChunks = 1;
  int64_t leastSlices = 1;
};
plan::SplitAttr splitSum(plan::ContractionOp op, const SplitRequest &request);

/// Leaves out the digits of radix 1.
plan::PackingAttr packingOf(mlir::FloatType type, llvm::ArrayRef<plan::Digit> digits);

/// Gives a GEMM whose tiles are set the buffers that it needs.
void addBuffers(plan::GemmOp gemm,
                llvm::function_ref<int64_t(size_t number, int64_t columns)> pitchOf);

/// Without what the schedule's launches rule out.
Settings feasible(Settings settings, plan::ScheduleOp schedule);

/// Joins all the launches into one, each of whose groups takes so many tokens through them.
plan::LaunchOp fuseLaunches(plan::ScheduleOp schedule, int64_t tokens);

} // namespace kgen::codegen
