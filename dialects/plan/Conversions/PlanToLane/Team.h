// The lanes that share a token: how they divide a domain, and how they exchange values.
#pragma once

#include "dialects/plan/Conversions/PlanToLane/Builder.h"

namespace kgen::lane {

using Combine = llvm::function_ref<Value(Value, Value)>;

/// The value, of any type, that another lane of the subgroup holds.
Value shuffle(Builder &b, Value value, const Index &source);
Value butterfly(Builder &b, Value value, int64_t distance);

/// Folds the upper half of a power of two of values into the lower, until one is left.
Value foldHalves(Values values, Combine combine);
/// Folds each run of `lanes` lanes, upper half into lower. All of them get the result.
Value foldLanes(Builder &b, Value value, int64_t lanes, Combine combine);
/// The same for the largest or smallest of i32 values, where order cannot matter.
Value extremeOfLanes(Builder &b, Value value, int64_t lanes, bool largest);

/// Deals `count` items to `takers` takers in turn, of whom this is number `taker`. The last round
/// repeats an item for those who get none, and tells them so.
struct Deal {
  int64_t count;
  Index taker;
  int64_t takers;

  int64_t fullRounds() const { return count / takers; }
  int64_t rounds() const { return llvm::divideCeilSigned(count, takers); }
  Clamped item(Builder &b, const Index &round) const {
    return b.clamp(round * takers + taker, count);
  }

  using Body = llvm::function_ref<Values(const Index &round, const Clamped &item, Values)>;
  /// Rounds `first` to `first + length - 1`. Only a constant `first` may reach the last round.
  Values run(Builder &b, const Index &first, int64_t length, Unroll unroll, Values carried,
             Body body) const;
  void forEach(Builder &b, Unroll unroll, llvm::function_ref<void(const Clamped &)> body) const;
};

class Team {
public:
  Team(Builder &b, int64_t lanes, int64_t threads, int64_t unrollLimit)
      : lanes(lanes), lane(b.threadField(1, lanes)), slot(b.threadField(lanes, threads / lanes)),
        b(b), threads(threads), unrollLimit(unrollLimit) {}

  const int64_t lanes;
  const Index lane;
  const Index slot; ///< The token's place among those of the group.

  /// For a loop whose body takes `elements` elements in each lane.
  Unroll unrollFor(int64_t elements) const;

  /// Orders the team's stores before its later loads.
  void barrier() const;

  /// As foldLanes, but over more lanes than a subgroup has.
  Value foldSubgroups(Value value, int64_t count, Combine combine);

private:
  Builder &b;
  int64_t threads;
  int64_t unrollLimit;
  llvm::DenseMap<mlir::Type, Value> exchanges;
};

} // namespace kgen::lane
