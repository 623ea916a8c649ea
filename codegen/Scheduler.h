// A target's choices for a kernel's launches. All but the split change speed and never bits.
#pragma once

#include "codegen/cost/Estimate.h"
#include "dialects/plan/IR/Plan.h"

namespace kgen::codegen {

/// What `--schedule` and a tuning file name. Each target takes some of these.
struct Settings {
  int64_t lanes = 1;       ///< For each token of a narrow stage.
  int64_t wideLanes = 128; ///< For each token of a wide stage.
  int64_t coarsen = 1;     ///< Turns of a lane before a wide store is shared among more groups.
  int64_t repeats = 1;     ///< Groups that each reduce a whole row, and then share its stores.
  int64_t pieceTurns = 1;  ///< Vectors that a lane takes of a narrow piece.
  int64_t group = 128;     ///< Threads in a group, if no stage needs more.
  int64_t tokens = 1;      ///< Token tiles for each subgroup of a GEMM.
  int64_t outputs = 1;     ///< Output tiles for each subgroup of a GEMM.
  int64_t tokenSubgroups =
      0; ///< Of a GEMM's group, each with other tokens; 0 to divide the chunks.
  int64_t outputSubgroups = 0; ///< The same with other outputs, in a tiled GEMM; 0 for no tiles.
  int64_t rounds = 1;          ///< Sets of tokens that a group of a GEMM takes in turn.
  int64_t prefetch = 0;        ///< 1 if a GEMM fetches its next rows while it multiplies.
  int64_t registers = 0;       ///< For a lane of a GEMM; 0 leaves it to the driver.
  int64_t stageRegisters = 0;  ///< The same for a stage.
  int64_t vector = 8;          ///< The most consecutive elements that a lane of a wide store takes.
  int64_t leading = 1;         ///< Turns written out ahead of a run-time loop, if more than 1.
  int64_t overlap = 1;         ///< 1 if the first launch may start while the work before it drains.
  int64_t handover = 1;        ///< 1 if each later launch may start on the units that are free.
  int64_t fuseTokens = 0;      ///< That a group takes through every stage; 0 for separate launches.
  int64_t clusterDepth = 0;    ///< Rounds of rows that a cluster has in flight; 0 for no clusters.

  /// Where each lane of a CPU takes a token: 0 nowhere, 1 in selections and short rows, 2 in any
  /// narrow stage.
  int64_t acrossTokens = 1;
  int64_t stream = 0; ///< 1 if a CPU's long outputs bypass its caches.

  int64_t maxTokens = INT64_MAX;

  /// A setting in which a later GEMM differs from the first, which is GEMM 0.
  struct Exception {
    int64_t gemm;
    int64_t Settings::*field;
    int64_t value;
  };
  std::vector<Exception> exceptions;

  /// With that GEMM's exceptions in force.
  Settings ofGemm(int64_t gemm) const;
  void set(int64_t gemm, int64_t Settings::*field, int64_t value);
  /// Gives a GEMM those of `other`'s settings that each GEMM has for itself.
  void setGemm(int64_t gemm, const Settings &other);
  /// Equal for two that give a kernel with so many GEMMs the same schedule.
  std::vector<int64_t> values(int64_t gemms) const;
};

/// One setting that a target takes, with its legal values in rising order.
struct Knob {
  int64_t Settings::*field;
  std::vector<int64_t> choices;
  bool matters = true; ///< To the kernel in question.

  bool isOwnToGemm() const;
};

/// The settings with each choice of one GEMM's knob that is up to `mostSteps` from its own.
std::vector<Settings> turn(const Settings &from, const Knob &knob, int64_t mostSteps,
                           int64_t gemm = 0);

/// A *draft* is the schedule that plan-partition leaves. This base keeps it as it is: one lane.
class Scheduler {
public:
  virtual ~Scheduler() = default;

  /// Nulls if the target has no GEMM.
  virtual std::pair<plan::SplitAttr, plan::PackingAttr> chooseSplit(plan::ContractionOp) const {
    return {};
  }
  /// In order of rising maxTokens.
  virtual std::vector<Settings> defaults(plan::ScheduleOp) const { return {Settings()}; }
  /// For calls that bring no workspace, if a kernel can do without the one that it asks for.
  virtual std::optional<Settings> withoutWorkspace(plan::ScheduleOp) const { return std::nullopt; }
  /// Makes a copy of the draft follow the settings.
  virtual void apply(const Settings &, plan::ScheduleOp) const {}
  virtual void sizePack(plan::PackOp) const {}
  /// What the cost model knows of the target, or null.
  virtual const Device *device() const { return nullptr; }
  Cost costOf(const Settings &settings, plan::ScheduleOp draft) const;

  /// Reads "lanes=8,tokens=2,tokens.2=4", where the last is for the second GEMM alone.
  llvm::Expected<Settings> parse(llvm::StringRef text, plan::TargetAttr target) const;
  /// Names only what matters to the draft.
  std::string print(const Settings &settings, plan::ScheduleOp draft) const;
  /// The defaults and their neighbours, by name.
  std::vector<std::string> candidates(plan::ScheduleOp draft) const;

protected:
  /// With a null draft, all of them matter.
  virtual std::vector<Knob> knobs(plan::TargetAttr, plan::ScheduleOp) const { return {}; }
};

} // namespace kgen::codegen
