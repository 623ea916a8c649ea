#include "dialects/row/Transforms/Graph.h"
#include "dialects/row/Transforms/Ordering.h"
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

/// A free op that reads nothing from its repeat goes before it, where its equals can meet it.
void hoistIfFree(Operation *op) {
  if (op->getNumOperands() > 0 ? !isa<ViewOp>(op) : !isPure(op) || isa<YieldOp>(op))
    return;
  for (RepeatOp repeat; (repeat = op->getParentOfType<RepeatOp>());) {
    if (llvm::any_of(op->getOperands(),
                     [&](Value v) { return v.getParentBlock() == repeat.getBody(); }))
      return;
    op->moveBefore(repeat);
  }
}

LogicalResult compareWithLess(MapOp op, PatternRewriter &rewriter) {
  if (op.getFn() != Fn::Gt && op.getFn() != Fn::Ge)
    return failure();
  rewriter.modifyOpInPlace(op, [&] {
    op.setFn(op.getFn() == Fn::Gt ? Fn::Lt : Fn::Le);
    op->setOperands({op.getInputs()[1], op.getInputs()[0]});
  });
  return success();
}

LogicalResult takeFromVector(GatherOp op, PatternRewriter &rewriter) {
  if (typeOf(op.getInput()).getRank() != 1 || typeOf(op.getIds()).getRank() != 1)
    return failure();
  rewriter.replaceOpWithNewOp<TakeOp>(op, op.getType(), op.getInput(), op.getIds());
  return success();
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
    RewritePatternSet spellings(&getContext());
    spellings.add(compareWithLess).add(takeFromVector).add(foldViewOfConstant);
    walkAndApplyPatterns(module, std::move(spellings));
    module.walk(hoistIfFree);
    module.walk(orderOperands);
    removeRedundancy(module);

    // These count readers, and so must follow the merging.
    RewritePatternSet shortcuts(&getContext());
    shortcuts.add(dropIdsOfSummedPicks);
    walkAndApplyPatterns(module, std::move(shortcuts));
    removeRedundancy(module);
    module.walk(orderOps);
  }
};

} // namespace
} // namespace kgen::row
