#include "dialects/lane/Transforms/Passes.h"

#include "mlir/IR/Dominance.h"
#include "mlir/IR/Iterators.h"
#include "mlir/Transforms/CSE.h"

using namespace mlir;

namespace kgen::lane {
#define GEN_PASS_DEF_SIMPLIFY
#include "dialects/lane/Transforms/Passes.h.inc"

namespace {

void eraseUnused(Operation *root) {
  root->walk<WalkOrder::PostOrder, ReverseIterator>([](Operation *op) {
    auto store = dyn_cast<StoreOp>(op);
    if (store ? matchPattern(store.getMask(), m_Zero()) : isOpTriviallyDead(op))
      op->erase();
  });
}

struct Simplify : impl::SimplifyBase<Simplify> {
  using Base::Base;

  void runOnOperation() override {
    eraseUnused(getOperation());
    IRRewriter rewriter(&getContext());
    DominanceInfo dominance;
    eliminateCommonSubExpressions(rewriter, dominance, getOperation());
    eraseUnused(getOperation());
  }
};

} // namespace
} // namespace kgen::lane
