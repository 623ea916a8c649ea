// The ways in which a random spec grows. Each rule adds a few valid statements, or none.
#pragma once

#include "tools/fuzz/Draft.h"

namespace kgen::fuzz {

struct Rule {
  int weight;
  void (*apply)(Draft &);
};

llvm::ArrayRef<Rule> elementwiseRules();
llvm::ArrayRef<Rule> axisRules();
llvm::ArrayRef<Rule> writingRules();

/// Indices of at most `limit` elements, mostly below `bound`.
Term indices(Draft &draft, int64_t bound, int64_t mostRank, int64_t limit);

} // namespace kgen::fuzz
