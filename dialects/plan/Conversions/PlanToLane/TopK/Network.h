#pragma once

#include "dialects/plan/Conversions/PlanToLane/Builder.h"

namespace kgen::lane {

/// Sorts values without their ids, so that a step is one maximum and one minimum. Lists run from
/// the best down, and end after `limit` entries. What no reader needs is dead code.
class Network {
public:
  enum class Of : uint8_t {
    Keys,
    Numbers, ///< Floats that are not NaN.
    Floats   ///< NaN comes last. It needs a maximum that drops NaN, and a minimum that keeps it.
  };

  Network(Builder &b, Of kind, int64_t limit) : b(b), kind(kind), limit(limit) {}

  Values sort(llvm::ArrayRef<Value> values) const;
  Values merge(llvm::ArrayRef<Value> x, llvm::ArrayRef<Value> y) const;
  /// Gives each run of `lanes` lanes the best of all its lists.
  Values mergeLanes(Values list, int64_t lanes) const;

private:
  Values mergeWhole(llvm::ArrayRef<Value> x, llvm::ArrayRef<Value> y) const;
  Values inOrder(Value x, Value y) const;

  Builder &b;
  Of kind;
  size_t limit;
};

/// Drops the head of a list where `wins`. No more than `needed` entries will be looked at again.
void dropHead(Builder &b, Values &list, Value wins, Value filler, size_t needed);

} // namespace kgen::lane
