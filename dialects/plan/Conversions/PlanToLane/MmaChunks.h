// Each lane loads its operands and its weights straight into the registers of a matrix instruction.
// Weights of two terms either take two instructions, or put the high terms in the lower half of a
// tile's rows, and the low terms of the same outputs in the upper half.
#pragma once

#include "dialects/plan/Conversions/PlanToLane/Gemm.h"

namespace kgen::lane {

/// One subgroup's sums over a chunk, for one block of outputs.
class MmaChunks {
public:
  /// A tiled GEMM keeps its side sums apart, so there these have none.
  MmaChunks(Builder &b, const Arguments &arguments, plan::GemmOp gemm, Index block);

  /// For each pass's tile of tokens: the outputs, then the side sums.
  Values sumChunk(llvm::MutableArrayRef<OperandPass> passes, const Index &chunk);
  int64_t sumsPerToken() { return gemm.getOutputTiles() * sumsPerTile / weightTerms + sideSums; }
  /// Columns of the block: its outputs, then the side sums.
  int64_t ownOutputs() { return gemm.getOutputTiles() * weights.packing.getOutputsPerTile(); }

  using SumVisitor =
      llvm::function_ref<void(const Index &token, const Index &column, Value sum, Value mask)>;
  /// Says which token and which of the block's columns each of a lane's sums belongs to.
  void forEachSum(const Values &sums, SumVisitor visit);
  /// Where a column of the block is in the result, and whether it is there at all.
  Clamped placeOf(const Index &column);

  /// A tile's weights for a chunk's instruction. Those count by step, then band.
  Values loadFragment(const Index &chunk, const Index &outputTile, const Index &instruction);
  /// A lane's operands of a step are factors in pairs, which count by column, then term.
  Value factorsOf(llvm::ArrayRef<Value> operands, int64_t pair);
  /// Adds one band of a step to the sums of some tiles of tokens, which lie `pitch` apart.
  void multiply(llvm::function_ref<Value(int64_t tokenTile, int64_t pair)> factors,
                const Index &chunk, const Index &firstInstruction,
                llvm::MutableArrayRef<Value> sums, int64_t pitch);
  /// Adds the two terms of a tile's weights, and the side sums of a token's lanes.
  Values joinTerms(const Values &sums);
  Value joinLanes(Value sideSum);
  /// Each lane takes a line of the block's weights for the chunk's first steps.
  void prefetchWeights(const Index &chunk);

  PackedWeights weights;
  /// If set, it stands for loadFragment.
  std::function<Values(int64_t outputTile, const Index &instruction)> keptFragment;

private:
  Index tileOf(const Index &outputTile);
  Values fragmentOf(const Index &chunk, int64_t outputTile, const Index &instruction);
  void startBlockLoads(const Index &chunk, const Index &first);

  Index coordinateOfSum(int64_t reg, plan::Coordinate coordinate);

  Builder &b;
  plan::GemmOp gemm;
  plan::SplitAttr split;
  plan::MatrixAttr matrix;
  Index block;
  int64_t lanesPerToken;
  int64_t steps;        ///< Of a chunk.
  int64_t instructions; ///< For one tile of one band of a step.
  int64_t sumsPerTile;
  int64_t weightTerms; ///< In one tile.
  int64_t sideSums;
};

} // namespace kgen::lane
