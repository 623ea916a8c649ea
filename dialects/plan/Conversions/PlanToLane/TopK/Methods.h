// The ways to find a row's best elements. Each has a file of its name, which explains it.
#pragma once

#include "dialects/plan/Conversions/PlanToLane/Reduce.h"
#include "dialects/plan/Conversions/PlanToLane/TopK/Marks.h"

namespace kgen::lane {

// These give every lane all the ids.
Values sort(const Row &row);
Values filter(const Row &row, const Marks &marks);

// These give each lane the ids of the picks that it wants.
Value trace(const Row &row, const Index &wanted);
Values rank(const Row &row, llvm::ArrayRef<MemoryView> via, llvm::ArrayRef<Index> wanted);

/// The values, for all rows.
void merge(Evaluator &e, plan::TopKOp op, ResultSink sink);

void search(const Row &row, llvm::function_ref<void(const Index &pick, Value)> emit);

} // namespace kgen::lane
