// What the GEMMs of a CPU share. A group takes one chunk of a few tokens.
#pragma once

#include "dialects/plan/Conversions/PlanToLane/Gemm.h"

namespace kgen::lane {

class CpuGemm {
protected:
  CpuGemm(Builder &b, const Arguments &arguments, plan::GemmOp gemm, const Placement &place);

  /// Elements of two bytes in a cache line. The hardware fetches the next line too.
  static constexpr int64_t elementsPerLine = 32;

  Token tokenAt(const Index &slot);
  Value sumOfLanes(Value value, int64_t lanes);
  void storeSum(const Token &token, const Index &column, Value sum, Value mask);

  /// Takes each band's run of the operand, for one step of the subgroup.
  using RunSink = llvm::function_ref<void(const Index &step, llvm::ArrayRef<Values> bands)>;
  /// Computes a token's chunk of the operand, and stores all that rides along.
  void sweepChunk(const Token &token, RunSink sink);

  /// One line of each long row that this slot will read or write in the next tile of tokens.
  void prefetch(const Token &token, const Index &line);

  Builder &b;
  const Arguments &arguments;
  plan::GemmOp gemm;
  plan::ContractionOp op;
  plan::SplitAttr split;
  Placement place;
  int64_t width;
  Index lane;
  int64_t tokens;
  int64_t terms; ///< In a chunk.

private:
  row::IntegerRanges ranges;
};

} // namespace kgen::lane
