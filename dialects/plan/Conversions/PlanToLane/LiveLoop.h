#pragma once

#include "dialects/plan/Conversions/PlanToLane/Builder.h"

namespace kgen::lane {

/// As CyclicLoop, over a length that is known only at run time. In each turn, every taker has
/// `together` runs of `vector` positions. Whole rounds of turns come first, and need no checks.
struct LiveLoop {
  row::SizeAttr length;
  Index taker;
  int64_t takers;
  int64_t vector = 1;
  int64_t together = 1;
  /// The first taker of this group. The turns that have nothing for it are left out.
  Index firstTaker = 0;

  int64_t span() const { return together * takers * vector; }
  int64_t mostTurns() const { return llvm::divideCeilSigned(length.getCapacity(), span()); }
  /// An i32.
  Value turns(Builder &b) const;

  /// Takes the first position of each run.
  using Body = llvm::function_ref<Values(llvm::ArrayRef<Clamped>, Values)>;
  /// Every turn, or at most `count` from the turn `first` on.
  Values run(Builder &b, plan::UnrollAttr unroll, Values carried, Body body, Value first = nullptr,
             int64_t count = 0) const;
  void forEach(Builder &b, plan::UnrollAttr unroll,
               llvm::function_ref<void(const Clamped &)> body) const;
};

} // namespace kgen::lane
