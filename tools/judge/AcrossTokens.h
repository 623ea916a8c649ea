// What the ops that cross tokens compute.
#pragma once

#include "tools/judge/Array.h"

namespace kgen::interpreter {

/// Takes each token's operand in order, and then gives any token's result.
class AcrossTokens {
public:
  explicit AcrossTokens(mlir::Operation *op);

  void add(const Array &operand);
  Array resultOf(int64_t token) const;

private:
  mlir::Operation *op;
  Kind kind;
  row::Combiner combiner = row::Combiner::Sum;
  Elements totals;
  std::vector<Array> own; ///< For each token, if they differ.
};

} // namespace kgen::interpreter
