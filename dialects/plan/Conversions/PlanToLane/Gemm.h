// Contractions across tokens, by each plan::GemmMethod.
#pragma once

#include "dialects/plan/Conversions/PlanToLane/Evaluator.h"
#include "dialects/plan/Conversions/PlanToLane/PackedWeights.h"

namespace kgen::lane {

void lowerMmaGemm(Builder &b, const Arguments &arguments, plan::GemmOp op, const GroupPlace &place);
void lowerTiledGemm(Builder &b, const Arguments &arguments, plan::GemmOp op,
                    const GroupPlace &place);
void lowerAmxGemm(Builder &b, const Arguments &arguments, plan::GemmOp op, const GroupPlace &place);
void lowerFmaGemm(Builder &b, const Arguments &arguments, plan::GemmOp op, const GroupPlace &place);

/// What every GEMM does to a vector of a token's operand.
class OperandPass {
public:
  OperandPass(Evaluator &e, plan::GemmOp gemm, Value storeMask)
      : e(e), gemm(gemm), op(gemm.getContraction()), storeMask(storeMask) {}

  /// For each band, the operand from `column` on, or 0 past the band's end. Also adds the same
  /// elements to each side sum, and stores the outputs that share the pass. `sums` holds
  /// one set of the side sums, a set for each band, or none. It takes all bands unless told which.
  llvm::SmallVector<Values> take(const Index &column, int64_t count,
                                 llvm::MutableArrayRef<Value> sums, const Index &firstBand = 0,
                                 int64_t bandCount = 0);
  void addSideSums(const Index &column, int64_t count, const Index &band,
                   llvm::MutableArrayRef<Value> sums);

  /// Fetches those columns of each band of a plain operand.
  void prefetch(const Index &column, int64_t count);

  /// Where the partial sums go.
  static row::TensorAttr resultOf(plan::GemmOp gemm);

private:
  void addTerms(const Index &position, Value mask, llvm::MutableArrayRef<Value> sums);
  bool storesSingly();
  int64_t runLength(int64_t count);

  Evaluator &e;
  plan::GemmOp gemm;
  plan::ContractionOp op;
  Value storeMask;
};

} // namespace kgen::lane
