// What the fma, dot and amx methods share. A group is one subgroup. It computes one chunk of the
// operand for a few tokens, puts that in a buffer, and then multiplies.
#pragma once

#include "dialects/plan/Conversions/PlanToLane/Gemm.h"

namespace kgen::lane {

class BufferedGemm {
protected:
  BufferedGemm(Builder &b, const Arguments &arguments, plan::GemmOp gemm, const GroupPlace &place);

  LaneToken tokenAt(const Index &slot);
  Value sumOfLanes(Value value, int64_t lanes);
  void storeSum(const LaneToken &token, const Index &column, Value sum, Value mask);

  /// Takes each band's vector of the operand, for one step of the subgroup.
  using VectorSink = llvm::function_ref<void(const Index &step, llvm::ArrayRef<Values> bands)>;
  /// Computes a token's chunk of the operand, and stores the side sums and outputs.
  void sweepChunk(const LaneToken &token, VectorSink sink);

  /// One line of each long row that this slot will read or write in the next tile of tokens.
  void prefetch(const LaneToken &token, const Index &line);

  Builder &b;
  const Arguments &arguments;
  plan::GemmOp gemm;
  plan::ContractionOp op;
  plan::SplitAttr split;
  GroupPlace place;
  int64_t width;
  Index lane;
  int64_t tokens;
  int64_t elementsPerLine; ///< Of two bytes. The hardware fetches the next line too.
  MemoryView operands;
  int64_t pitch;

private:
  row::IntegerRanges ranges;
};

} // namespace kgen::lane
