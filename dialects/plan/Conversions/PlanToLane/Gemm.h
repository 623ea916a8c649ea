// Contractions across tokens: with matrix units on a GPU, with tiles or blocks of FMAs on a CPU.
#pragma once

#include "dialects/plan/Conversions/PlanToLane/Stage.h"

namespace kgen::lane {

void lowerMatrixGemm(Builder &b, const Arguments &arguments, plan::GemmOp op,
                     const Placement &place);
void lowerTileGemm(Builder &b, const Arguments &arguments, plan::GemmOp op, const Placement &place);
void lowerFmaGemm(Builder &b, const Arguments &arguments, plan::GemmOp op, const Placement &place);

/// Writes one word of each lane's, or on a GPU four, of the weights as the GEMM will read them.
/// `unit` counts lanes from the start of the fragments.
void packForMatrix(Evaluator &e, plan::ContractionOp op, const Array &fragments,
                   const Clamped &unit);
void packForTiles(Evaluator &e, plan::ContractionOp op, const Array &fragments,
                  const Clamped &unit);
void packForFma(Evaluator &e, plan::ContractionOp op, const Array &fragments, const Clamped &unit);

/// What every GEMM does to a run of a token's operand.
class OperandSweep {
public:
  OperandSweep(Evaluator &e, plan::GemmOp gemm, Value storeMask)
      : e(e), gemm(gemm), op(gemm.getContraction()), storeMask(storeMask) {}

  /// For each band, the operand from `column` on, or 0 past the band's end. Also adds the same
  /// elements of each rider to its sum, and stores the outputs that ride along. `sums` holds one
  /// set of the riders' sums, or a set for each band.
  llvm::SmallVector<Values> take(const Index &column, int64_t count,
                                 llvm::MutableArrayRef<Value> sums);

  /// Where the partial sums go.
  static row::TensorAttr resultOf(plan::GemmOp gemm);

private:
  Value addTerm(Value sum, Value rider, const Index &position);

  Evaluator &e;
  plan::GemmOp gemm;
  plan::ContractionOp op;
  Value storeMask;
};

/// A word of two bf16: the rounded values, or what that rounding lost.
Value bf16Term(Builder &b, Value first, Value second, bool isLow);

/// The weight for `output` at `column` of `band`, or 0 where either is padding.
Value paddedWeight(Evaluator &e, plan::ContractionOp op, const Index &output, const Index &band,
                   const Index &column);

} // namespace kgen::lane
