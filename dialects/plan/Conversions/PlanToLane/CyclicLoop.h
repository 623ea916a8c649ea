#pragma once

#include "dialects/plan/Conversions/PlanToLane/Builder.h"

namespace kgen::lane {

/// Gives `items` items to `takers` takers in turn, of whom this is number `taker`. The last turn
/// repeats an item for those who get none, and tells them so.
struct CyclicLoop {
  int64_t items;
  Index taker;
  int64_t takers;

  int64_t count() const { return llvm::divideCeilSigned(items, takers); }
  int64_t fullTurns() const { return items / takers; }
  Clamped item(Builder &b, const Index &turn) const {
    return b.clamp(turn * takers + taker, items);
  }

  using Body = llvm::function_ref<Values(const Index &turn, const Clamped &item, Values)>;
  /// Turns `first` to `first + length - 1`. Only a constant `first` may reach the last turn.
  Values run(Builder &b, const Index &first, int64_t length, plan::UnrollAttr unroll,
             Values carried, Body body) const;
  void forEach(Builder &b, plan::UnrollAttr unroll,
               llvm::function_ref<void(const Clamped &)> body) const;
};

/// The rows of a streamed layout, each of which goes to the lanes of its columns.
CyclicLoop rowsOf(Builder &b, plan::LayoutAttr layout);

} // namespace kgen::lane
