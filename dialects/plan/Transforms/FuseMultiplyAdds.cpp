#include "dialects/plan/Transforms/Passes.h"
#include "dialects/row/Transforms/Graph.h"

using namespace mlir;
using kgen::row::Fn;

namespace kgen::plan {
#define GEN_PASS_DEF_FUSEMULTIPLYADDS
#include "dialects/plan/Transforms/Passes.h.inc"

namespace {

void fuseMultiplyAdd(row::MapOp op) {
  if ((op.getFn() != Fn::Add && op.getFn() != Fn::Sub) || !row::kindOf(op).isF32())
    return;
  for (int side : {1, 0}) {
    row::MapOp product = row::definingMap(op.getInputs()[side], Fn::Mul);
    if (!product || !product->hasOneUse() || product->getBlock() != op->getBlock())
      continue;
    row::GraphBuilder b(op);
    SmallVector<Value> inputs(product.getInputs());
    inputs.push_back(op.getInputs()[1 - side]);
    if (op.getFn() == Fn::Sub) {
      Value &subtracted = inputs[side == 1 ? 0 : 2];
      subtracted = b.map(Fn::Neg, subtracted);
    }
    b.replaceWith(b.map(Fn::Fma, inputs));
    return;
  }
}

struct FuseMultiplyAdds : impl::FuseMultiplyAddsBase<FuseMultiplyAdds> {
  using Base::Base;

  void runOnOperation() override {
    getOperation().walk(fuseMultiplyAdd);
    row::removeRedundancy(getOperation());
  }
};

} // namespace
} // namespace kgen::plan
