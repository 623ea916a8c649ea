// From a row kernel to code for each target.
#pragma once

#include "compiler/Artifact.h"

#include "mlir/Pass/PassManager.h"

#include <map>
#include <optional>

namespace kgen {

/// A schedule, and the largest token count that it should serve.
struct ScheduleChoice {
  std::string schedule;
  int64_t maxTokens = anyTokenCount;
};

struct CompileOptions {
  std::vector<Target> targets;
  std::string symbol; ///< Empty: the kernel's name.
  CpuArchitecture cpu = CpuArchitecture::X86_64;
  /// If not empty, only the variants with these names are built. `compile` adds their companions.
  std::vector<std::string> variants;
  /// Replaces a target's default plans, in order of rising maxTokens. The last serves all the rest.
  std::map<Target, std::vector<ScheduleChoice>> schedules;
  /// Elements up to which a value counts as narrow. Tests lower it to reach the wide lowerings.
  std::optional<int64_t> narrowLimit;
  /// If set, it sees each pass manager before that runs, and all of them run in this process.
  std::function<void(mlir::PassManager &)> instrument;
};

/// Loads the dialects that compiling needs.
void loadDialects(mlir::MLIRContext &context);

/// Leaves `kernel` as it is. Forks, so no other thread may be using LLVM or the context.
CompiledKernel compile(row::KernelOp kernel, const CompileOptions &options);

using OptionsOf = llvm::function_ref<CompileOptions(row::KernelOp)>;

/// The text of a stage, for each kernel and variant: "row", "plan", "lane" or "llvm".
std::string printStage(llvm::ArrayRef<row::KernelOp> kernels, OptionsOf optionsOf,
                       llvm::StringRef stage);

struct Prediction {
  std::string device;
  int64_t tokens;
  double microseconds;
  double floorMicroseconds;
  std::string bound;
};
/// For each of the variant's plans: at the most tokens that it serves, and for the first at one
/// token too. Nothing for a plan of misaligned calls, or where the cost model does not apply.
/// Given `counts`, each plan is predicted at those instead.
std::vector<std::vector<Prediction>> predict(row::KernelOp kernel, const Variant &variant,
                                             const CompileOptions &options,
                                             llvm::ArrayRef<int64_t> counts = {});

/// Every schedule worth timing. They all give the same bits.
std::vector<std::string> candidateSchedules(row::KernelOp kernel, Target target,
                                            const CompileOptions &options = {});

} // namespace kgen
