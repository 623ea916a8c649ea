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

} // namespace kgen::fuzz
