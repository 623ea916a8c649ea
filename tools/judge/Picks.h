// topk and argmax, and what a judge must know about their near ties.
#pragma once

#include "tools/judge/Operations.h"

namespace kgen::interpreter {

struct Ranking {
  Kind kind;
  Split split;
  int64_t count; ///< Picks along the axis. Over 1 only if that is the last.
  bool nanIsBest;
};

struct Picks {
  Elements ids;
  bool isShown = false;  ///< An output of the target holds exactly these.
  bool departs = false;  ///< They are the target's, and differ from f64's at a near tie.
  bool isUnsure = false; ///< They are not shown, and f32 could rank otherwise.
};

/// Takes the picks from one of the target's `outputs` if f32 allows them, or else ranks in f64.
Picks pick(const Array &input, const Ranking &ranking, llvm::ArrayRef<Array> outputs);

} // namespace kgen::interpreter
