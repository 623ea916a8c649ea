#pragma once

#include "dialects/plan/Conversions/PlanToLane/CyclicLoop.h"
#include "dialects/plan/Conversions/PlanToLane/Evaluator.h"

namespace kgen::lane {

inline constexpr int64_t noId = INT32_MAX;

/// One row of a top-k's input, as a lane sees it.
class Row {
public:
  Row(Evaluator &e, plan::TopKOp op, const Index &number);

  /// Consecutive elements. Past the row's end they repeat others, and are not valid.
  struct Run {
    Values values;
    Index firstId;
    Value isValid;
  };
  Run runAt(const Clamped &item) const;
  /// Visits this lane's runs in `count` turns, in order.
  Values scan(const Index &firstTurn, int64_t count, Values carried,
              llvm::function_ref<Values(const Run &, Values)> visit) const;
  /// `noKey` where the run is not valid.
  Values keysOf(const Run &run) const;

  Value at(const Index &id) const { return e.at(input, start + id); }
  /// The id of the lane's element number `place`.
  Index idOf(Value place) const;

  const Index &lane() const { return turns.taker; }
  int64_t ownElements() const { return turns.count() * vector; }

  Evaluator &e;
  Builder &b;
  mutable plan::TopKOp op;
  const Value input;
  const int64_t k;
  const int64_t length;
  const int64_t vector;
  const int64_t lanes;
  const CyclicLoop turns;

private:
  Row(Evaluator &e, plan::TopKOp op, plan::Axis columns, const Index &number);

  Index start;
};

} // namespace kgen::lane
