#pragma once

#include "dialects/plan/Conversions/PlanToLane/TopK/Row.h"

namespace kgen::lane {

/// One bit for each of a lane's elements, set if it is a *candidate*: if it reaches the kth best of
/// the maxima of some blocks, which the row's kth best element cannot be below.
class Marks {
public:
  explicit Marks(const Row &row);

  /// This lane's candidates.
  Value count() const;

  /// Visits them in order, for as long as any lane of the subgroup has one.
  Values forEach(const Values &carried,
                 llvm::function_ref<Values(const Index &id, Value isValid, Values)> visit) const;

private:
  const Row &row;
  Values words;
};

} // namespace kgen::lane
