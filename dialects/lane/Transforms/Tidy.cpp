#include "dialects/plan/Conversions/PlanToLane/Entries.h"

#include "mlir/Dialect/Math/Transforms/Passes.h"
#include "mlir/IR/Dominance.h"
#include "mlir/IR/Iterators.h"
#include "mlir/Transforms/CSE.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

using namespace mlir;

namespace kgen::lane {
namespace {

void expandMath(func::FuncOp function, const plan::Machine &machine) {
  SmallVector<Operation *> ops;
  function.walk([&](Operation *op) {
    if (isa<math::LogOp, math::Log1pOp, math::TanhOp, math::ErfOp>(op))
      ops.push_back(op);
  });
  if (ops.empty())
    return;
  RewritePatternSet patterns(function.getContext());
  populateMathPolynomialApproximationPatterns(patterns, [](StringRef) { return true; });
  (void)applyOpPatternsGreedily(
      ops, std::move(patterns),
      GreedyRewriteConfig().setStrictness(GreedyRewriteStrictness::ExistingAndNewOps));
  if (machine.hasFma)
    return;
  function.walk([](math::FmaOp op) {
    ImplicitLocOpBuilder b(op.getLoc(), op);
    Value product = arith::MulFOp::create(b, op.getA(), op.getB());
    op.replaceAllUsesWith(arith::AddFOp::create(b, product, op.getC()).getResult());
    op.erase();
  });
}

void eraseUnused(func::FuncOp function) {
  function.walk<WalkOrder::PostOrder, ReverseIterator>([](Operation *op) {
    auto store = dyn_cast<StoreOp>(op);
    if (store ? matchPattern(store.getMask(), m_Zero()) : isOpTriviallyDead(op))
      op->erase();
  });
}

/// Halves a load for as long as one half of it is unused.
void trim(LoadOp op) {
  ResultRange kept = op.getValues();
  while (kept.size() > 1) {
    size_t half = kept.size() / 2;
    if (kept.take_front(half).use_empty())
      kept = kept.take_back(half);
    else if (kept.take_back(half).use_empty())
      kept = kept.take_front(half);
    else
      break;
  }
  if (kept.size() == op.getNumResults())
    return;
  int64_t skipped = kept.front().getResultNumber() * bytesOf(kept.front().getType());
  ImplicitLocOpBuilder b(op.getLoc(), op);
  kept.replaceAllUsesWith(LoadOp::create(b, kept.getTypes(), op.getPointer(), op.getOffset(),
                                         op.getDisplacement() + skipped / op.getScale(),
                                         op.getScale()));
  op.erase();
}

} // namespace

void tidy(func::FuncOp function, const plan::Machine &machine) {
  eraseUnused(function);
  if (!machine.isReadable())
    expandMath(function, machine);
  IRRewriter rewriter(function.getContext());
  DominanceInfo dominance;
  eliminateCommonSubExpressions(rewriter, dominance, function);
  eraseUnused(function);
  function.walk(trim);
  if (auto registers = function->getAttrOfType<IntegerAttr>(registersAttribute))
    loadEarly(function, registers.getInt() * 5 / 8);
  eraseUnused(function);
}

SmallVector<int64_t> widestAccesses(func::FuncOp function) {
  SmallVector<int64_t> widest(function.getNumArguments(), 1);
  auto note = [&](Value pointer, TypeRange types) {
    if (BlockArgument argument = argumentBehind(pointer)) {
      int64_t &bytes = widest[argument.getArgNumber()];
      bytes = std::max(bytes, std::ssize(types) * bytesOf(types.front()));
    }
  };
  function.walk([&](LoadOp op) { note(op.getPointer(), op.getValues().getTypes()); });
  function.walk([&](StoreOp op) { note(op.getPointer(), op.getValues().getTypes()); });
  return widest;
}

} // namespace kgen::lane
