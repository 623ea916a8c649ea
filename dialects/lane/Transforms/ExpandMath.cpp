#include "dialects/lane/Transforms/Passes.h"

#include "mlir/Dialect/Math/Transforms/Passes.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

using namespace mlir;

namespace kgen::lane {
#define GEN_PASS_DEF_EXPANDMATH
#include "dialects/lane/Transforms/Passes.h.inc"

namespace {

void expandMath(func::FuncOp function, bool hasFma) {
  SmallVector<Operation *> ops;
  function.walk([&](Operation *op) {
    if (isa<math::LogOp, math::Log1pOp, math::TanhOp>(op))
      ops.push_back(op);
  });
  if (ops.empty())
    return;
  RewritePatternSet patterns(function.getContext());
  populateMathPolynomialApproximationPatterns(patterns, [](StringRef) { return true; });
  (void)applyOpPatternsGreedily(
      ops, std::move(patterns),
      GreedyRewriteConfig().setStrictness(GreedyRewriteStrictness::ExistingAndNewOps));
  if (hasFma)
    return;
  function.walk([](math::FmaOp op) {
    ImplicitLocOpBuilder b(op.getLoc(), op);
    Value product = arith::MulFOp::create(b, op.getA(), op.getB());
    op.replaceAllUsesWith(arith::AddFOp::create(b, product, op.getC()).getResult());
    op.erase();
  });
}

struct ExpandMath : impl::ExpandMathBase<ExpandMath> {
  using Base::Base;

  void runOnOperation() override {
    getOperation().walk([&](func::FuncOp function) {
      if (plan::TargetAttr target = plan::targetOf(function); !target.has(plan::Feature::Libm))
        expandMath(function, target.has(plan::Feature::Fma));
    });
  }
};

} // namespace
} // namespace kgen::lane
