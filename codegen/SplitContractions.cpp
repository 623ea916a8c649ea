#include "codegen/Backend.h"
#include "codegen/Passes.h"
#include "dialects/plan/Transforms/Layouts.h"
#include "dialects/row/Transforms/Graph.h"

using namespace mlir;

namespace kgen::codegen {
#define GEN_PASS_DEF_SPLITCONTRACTIONS
#include "codegen/Passes.h.inc"

namespace {

WalkResult split(plan::ContractionOp op) {
  const Backend *backend = backendOf(op);
  if (!backend)
    return WalkResult::interrupt();
  if (op.getSplit())
    return WalkResult::advance();
  auto [chosen, packing] = backend->scheduler->chooseSplit(op);
  if (!chosen)
    return op.emitOpError("needs a target that has GEMMs");
  row::GraphBuilder b(op);
  op.setSplitAttr(chosen);
  op.getWeightsMutable().set(plan::convert(b, op.getWeights(), packing));
  op.getResult().setType(row::typeOf(op).clone({chosen.getSlices(), row::sizeOf(op)}));
  b.setInsertionPointAfter(op);
  Value totals = b.reduce(row::Combiner::Sum, op, 0);
  op.getResult().replaceAllUsesExcept(totals, totals.getDefiningOp());
  return WalkResult::advance();
}

struct SplitContractions : impl::SplitContractionsBase<SplitContractions> {
  using Base::Base;

  void runOnOperation() override {
    if (getOperation().walk(split).wasInterrupted())
      signalPassFailure();
  }
};

} // namespace
} // namespace kgen::codegen
