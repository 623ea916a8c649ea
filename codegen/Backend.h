// What a target's folder supplies for each of its variants: facts, policies and a way to code.
#pragma once

#include "codegen/Scheduler.h"
#include "codegen/Target.h"
#include "dialects/plan/Transforms/Passes.h"

namespace kgen::codegen {

/// The options that a variant gives to the passes which all share.
struct Policy {
  /// If not, the code keeps the spec's formulas and loops for a reader, and gets no advice on
  /// speed.
  bool optimizes = true;
  bool spreadsRows = false; ///< Whether one token may be worth several launches of many groups.
  plan::OrderReductionsOptions reductions;
  plan::PartitionOptions partition;
  plan::ChooseTopKOptions topk;
  plan::ChooseKeptValuesOptions keeping;
  plan::DistributeReductionsOptions distribution;
  plan::FormSweepsOptions sweeps;
};

enum class CodeForm : uint8_t { Final, LlvmText };

/// What a kernel does that only some devices have instructions for.
struct Demands {
  int64_t contractedOutputs = 0; ///< Of its largest contraction.
  bool roundsToBf16 = false;
  int64_t longestReduced = 0; ///< Of the rows whose length is fixed.
  plan::ScheduleOp draft;     ///< Null if it has no matrix product.
};

struct Backend {
  Target target;
  std::string variant;
  int32_t requirement = 0; ///< What the runtime asks of a device: see kgen_variant.
  std::optional<CpuArchitecture> architecture;
  /// Whether it is worth building for such a kernel. Null if it is for all.
  std::function<bool(const Demands &)> serves;
  /// A variant without which the runtime does not load this one.
  std::string companion;
  /// Only for devices too old for every other variant. That it is slow says nothing of a spec.
  bool isLastResort = false;
  int64_t mostArguments = INT64_MAX; ///< Of an entry.
  int64_t mostArgumentBytes = INT64_MAX;

  std::string facts; ///< The parameters of its #plan.target.
  Policy policy;
  std::shared_ptr<const Scheduler> scheduler;
  /// Its own last word on a plan, and its replacement of the lane ops. Either may be null.
  std::unique_ptr<mlir::Pass> (*createPlanPass)() = nullptr;
  std::unique_ptr<mlir::Pass> (*createLowering)() = nullptr;
  /// Takes the LLVM dialect, or lane functions if there is no lowering. It needs its own process.
  std::function<std::string(mlir::ModuleOp, CodeForm)> generate;

  plan::TargetAttr targetIn(mlir::MLIRContext *context, int64_t narrowLimit = 0) const;
};

// Best first.
std::vector<Backend> xpuBackends();
std::vector<Backend> cudaBackends();
std::vector<Backend> cpuBackends();
std::vector<Backend> refBackends();
llvm::ArrayRef<Backend> allBackends();

/// Null if no target has it.
const Backend *findBackend(llvm::StringRef variant);

/// The one that the nearest `plan.target` names. Null, with an error on `op`, if it names none.
const Backend *backendOf(mlir::Operation *op);

} // namespace kgen::codegen
