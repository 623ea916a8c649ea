#include "dialects/row/Transforms/Graph.h"
#include "dialects/row/Transforms/Passes.h"

#include "mlir/Transforms/WalkPatternRewriteDriver.h"

using namespace mlir;

namespace kgen::row {
#define GEN_PASS_DEF_CANONICALIZE
#include "dialects/row/Transforms/Passes.h.inc"

namespace {

/// An attribute would keep equal ops apart.
void moveNameToLocation(Operation *op) {
  if (auto name = dyn_cast_or_null<StringAttr>(op->removeDiscardableAttr(nameAttribute)))
    op->setLoc(NameLoc::get(name, op->getLoc()));
}

LogicalResult foldViewOfConstant(ViewOp op, PatternRewriter &rewriter) {
  auto constant = op.getInput().getDefiningOp<ConstantOp>();
  if (constant)
    rewriter.replaceOpWithNewOp<ConstantOp>(op, op.getType(), constant.getValue());
  return success(constant != nullptr);
}

/// Only a sum is sure not to show the sign of a zero.
LogicalResult dropIdsOfSummedPicks(TakeOp op, PatternRewriter &rewriter) {
  auto topk = op.getIds().getDefiningOp<TopKOp>();
  bool onlySummed = llvm::all_of(op->getUsers(), [](Operation *user) {
    auto reduce = dyn_cast<ReduceOp>(user);
    return reduce && reduce.getCombiner() == Combiner::Sum;
  });
  if (!topk || topk.getInput() != op.getInput() || !topk->hasOneUse() || !onlySummed ||
      !kindOf(op).isF32())
    return failure();
  rewriter.replaceOpWithNewOp<BestOp>(op, op.getType(), op.getInput());
  return success();
}

struct Canonicalize : impl::CanonicalizeBase<Canonicalize> {
  using Base::Base;

  void runOnOperation() override {
    ModuleOp module = getOperation();
    module.walk(moveNameToLocation);
    removeRedundancy(module);
    RewritePatternSet patterns(&getContext());
    patterns.add(foldViewOfConstant).add(dropIdsOfSummedPicks);
    walkAndApplyPatterns(module, std::move(patterns));
    removeRedundancy(module);
  }
};

} // namespace
} // namespace kgen::row
