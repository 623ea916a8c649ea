// The choices that change a kernel's speed and never its bits.
#pragma once

#include "dialects/plan/Transforms/Partition.h"

#include <string>

namespace kgen::plan {

struct Schedule {
  int64_t lanes = 32;    ///< Lanes for each token of a narrow stage.
  int64_t sweep = 128;   ///< Lanes for each token of a wide stage.
  int64_t steps = 1;     ///< Steps of a lane before a wide store is shared among more groups.
  int64_t group = 128;   ///< Threads in a group, if no stage needs more.
  int64_t tokens = 1;    ///< Token tiles for each subgroup of a GEMM.
  int64_t outputs = 1;   ///< Output tiles for each subgroup of a GEMM.
  int64_t stack = 0;     ///< Subgroups of a GEMM that take different tokens; 0 to split the chunks.
  int64_t rounds = 1;    ///< Sets of tokens that a group of a GEMM takes in turn.
  int64_t ahead = 0;     ///< 1 if a GEMM fetches its next rows while it multiplies.
  int64_t registers = 0; ///< For a lane of a GEMM; 0 leaves it to the driver.
  int64_t spare = 0;     ///< The same for the other stages.
  int64_t run = 8;       ///< The most consecutive elements that a lane of a wide store takes.
  int64_t early = 1;     ///< 1 if the first launch may start while the work before it drains.
  int64_t chain = 0;     ///< Tokens that a CPU task takes through every stage; 0 for launches.

  int64_t maxTokens = std::numeric_limits<int64_t>::max();

  /// Reads "lanes=8,group=64". Throws an InputError for anything that `machine` cannot run.
  static Schedule parse(llvm::StringRef text, const Machine &machine);
  /// Names only what matters to `partition`.
  std::string print(const Partition &partition, const Machine &machine) const;
};

bool isWide(const Piece &piece, const Machine &machine);

/// In order of rising maxTokens.
std::vector<Schedule> defaultSchedules(const Partition &partition, const Machine &machine);

/// The defaults and their neighbours.
std::vector<Schedule> candidateSchedules(const Partition &partition, const Machine &machine);

} // namespace kgen::plan
