// What a GPU target supplies to choose its default schedules, and what it chooses them from.
#pragma once

#include "codegen/Scheduler.h"
#include "dialects/plan/Transforms/Workload.h"

namespace kgen::codegen {

/// A GEMM with no more outputs than these is bound by its operand, and not by its weights.
constexpr int64_t fewOutputs = 32;

/// What the stages and GEMMs of a kernel are like, taken together.
struct Traits {
  /// What it says of a GEMM is of the one with that number.
  explicit Traits(plan::ScheduleOp draft, size_t gemmNumber = 0);

  plan::TargetAttr target;
  int64_t vector; ///< Consecutive elements that a lane takes.
  bool gemm = false;
  bool hasSecondGemm = false;
  bool selects = false;
  bool scans = false;
  bool hasPieces = false;
  bool isOneLaunch = false;
  bool canRepeat = false;  ///< Whether long stores follow a long reduction.
  bool canFuse = false;    ///< Whether one group could take a token through several launches.
  bool reduces = false;    ///< Whether lanes cooperate on anything.
  bool stopsShort = false; ///< Whether a loop has a length that is known only at run time.
  bool computesOperand = false;
  bool rereadsOperand = false; ///< Whether a stage loads long rows that a GEMM has moved.
  bool suitsClusters = false;
  bool hasManyOutputs = false; ///< In any GEMM.

  int64_t tokenBytes = 0; ///< Of the inputs and outputs, with one row for a table.
  int64_t outputs = 0;
  int64_t outputTiles = 0;
  int64_t termsApart = 1; ///< Instructions for each of those tiles.
  int64_t slices = 0;
  int64_t chunks = 0;          ///< Of a slice.
  int64_t weightWords = 0;     ///< That a lane needs for one chunk.
  int64_t narrow = 0;          ///< Elements in the largest narrow domain.
  int64_t sharedSweep = 0;     ///< In the longest sweep that several groups can share.
  int64_t collectiveSweep = 0; ///< In the longest that one group must do alone.

private:
  void add(plan::GemmOp op);
  void add(plan::StageOp op);
};

struct GemmLimits {
  int64_t vector;         ///< Consecutive elements of the operand that a lane takes at once.
  int64_t plainVector;    ///< The same, for an operand that is only loaded.
  int64_t mostTokens;     ///< Of a subgroup, whose operand is only loaded.
  int64_t mostTiles;      ///< Of outputs, that a lane has registers for.
  int64_t mostBesideWork; ///< The same, while it also computes its operand.
  int64_t loadedWords;    ///< That a lane may load in one turn of its loop.
  bool termsShareSums;    ///< Whether both terms of a weight may add to one accumulator.
};

struct Tuning {
  Device device;
  GemmLimits limits;
  std::vector<int64_t> ranges;     ///< The most tokens of each schedule.
  std::vector<int64_t> moreRanges; ///< For a kernel whose GEMM has many outputs.
  /// The search tries only these choices of their knobs. The others gained less than the model
  /// says.
  std::vector<Knob> searched;
  std::vector<int64_t> registers; ///< The choices for a GEMM.
  bool hasClusters = false;       ///< In some variant of the target.
  /// Where the search starts.
  Settings (*choose)(int64_t tokens, const Traits &, const GemmLimits &);
  /// Whether a GEMM's groups would leave the launch after it too few units. May be null.
  bool (*crowds)(const Settings &, int64_t tokens, const Traits &) = nullptr;
};

Tuning cudaTuning();
Tuning xpuTuning(int64_t mostTiles);

inline int64_t powerOfTwoWithin(int64_t wanted, int64_t least, int64_t most) {
  return std::clamp(static_cast<int64_t>(llvm::PowerOf2Ceil(wanted)), least, most);
}

/// Whether a GEMM has `unitGroups` for nearly every unit, if each takes so many tokens and output
/// tiles.
bool fillsDevice(const Traits &traits, int64_t tokens, int64_t groupTokens, int64_t outputTiles,
                 int64_t unitGroups = 1);

/// Larger tiles load the weights less often, so they grow for as long as the device stays full.
void chooseTiles(Settings &settings, int64_t tokens, const Traits &traits,
                 const GemmLimits &limits);

} // namespace kgen::codegen
