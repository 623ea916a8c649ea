// How lanes exchange values.
#pragma once

#include "dialects/plan/Conversions/PlanToLane/Memory.h"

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

/// As foldLanes, over more lanes than a subgroup has. `exchange` has a word for each thread.
Value foldSubgroups(Builder &b, Value value, int64_t lanes, const MemoryView &exchange,
                    Combine combine);

} // namespace kgen::lane
