#include "dialects/plan/Transforms/Layouts.h"
#include "dialects/plan/Transforms/Magnitudes.h"
#include "dialects/plan/Transforms/Passes.h"
#include "dialects/plan/Transforms/Workload.h"
#include "dialects/row/Transforms/Graph.h"
#include "dialects/row/Transforms/IntegerRanges.h"

using namespace mlir;
using kgen::row::Fn;

namespace kgen::plan {
#define GEN_PASS_DEF_ORDERREDUCTIONS
#include "dialects/plan/Transforms/Passes.h.inc"

namespace {

/// The error of a chain of additions grows with its length.
constexpr int64_t longestChain = 128;

/// A product that has one reader, and so need not be rounded.
row::MapOp fusableProduct(Value value) {
  for (row::ViewOp view;
       value.hasOneUse() && (view = value.getDefiningOp<row::ViewOp>()) && row::isReshape(view);)
    value = view.getInput();
  return value.hasOneUse() ? row::definingMap(value, Fn::Mul) : nullptr;
}

/// The longest run that never spans the seam of a row that `value` is joined from.
int64_t seamlessRun(Value value, int64_t run) {
  row::coneOf(value, [&](Value each) {
    auto concat = each.getDefiningOp<row::ConcatOp>();
    if (concat && row::typeOf(concat).getRank() == 1)
      run = std::gcd(run, row::sizeOf(concat.getInputs().front()));
    return !each.getDefiningOp() || !isElementwise(each.getDefiningOp());
  });
  return run;
}

struct OrderReductions : impl::OrderReductionsBase<OrderReductions> {
  using Base::Base;

  void runOnOperation() override {
    row::removeRedundancy(getOperation());
    getOperation().walk([&](row::KernelOp kernel) {
      TargetAttr target = targetOf(kernel);
      int64_t vector = naturalVector(kernel.getDeclarations(), target);
      row::IntegerRanges ranges(kernel);
      kernel.walk([&](row::ReduceOp op) {
        row::GraphBuilder b(op);
        ReduceOp ordered = create(b, op, target);
        accumulate(ordered, vector, target);
        ranges.passOn(op, ordered);
        b.replaceWith(ordered.getResult());
      });
    });
  }

  ReduceOp create(row::GraphBuilder &b, row::ReduceOp op, TargetAttr target) const {
    Value input = op.getInput();
    Value factor;
    bool isFloat = row::kindOf(input).isF32();
    bool sumsFloats = isFloat && op.getCombiner() == row::Combiner::Sum;
    if (row::MapOp product = sumsFloats ? fusableProduct(input) : nullptr) {
      factor = b.reshape(product.getInputs()[1], row::shapeOf(input));
      input = b.reshape(product.getInputs()[0], row::shapeOf(input));
    }
    auto ordered = ReduceOp::create(b, op.getType(), op.getCombiner(), input, factor);
    ordered.setLiveAttr(op.getLiveAttr());
    ordered.setAxis(static_cast<int64_t>(op.getAxis()));
    ordered.setRestart(sumsFloats && ordered.getLength() > longestChain ? longestChain : 0);
    ordered.setSeeded(mostAccumulators == 0);
    // As integers, floats whose sign is clear keep their order, with NaN on top.
    ordered.setComparesBits(isFloat && op.getCombiner() == row::Combiner::Max &&
                            !ordered.getSeeded() && !target.has(Feature::NanMaximum) &&
                            hasClearSign(input));
    return ordered;
  }

  void accumulate(ReduceOp op, int64_t vector, TargetAttr target) const {
    row::AroundAxis shape(row::shapeOf(op.getInput()), op.getAxis());
    // With many results side by side, lanes are better spent on them than on one result's terms.
    if (op.getSeeded() || shape.length <= 16 || shape.inner >= 16)
      return;
    if (op.getLive())
      vector = std::gcd(vector, op.getLive()->getMultiple());
    if (shape.outer > 1) // The pieces of a row of odd length are better read element by element.
      vector = seamlessRun(op.getInput(), vector);
    if (shape.inner == 1)
      op.setVector(
          fitVector(vector, shape.length, row::sizeOf(op.getInput()), target.getSubgroup()));
    bool isNarrow = shape.length <= target.getNarrowLimit();
    op.setAccumulators(std::min<int64_t>(llvm::PowerOf2Ceil(shape.length / op.getVector()),
                                         isNarrow ? target.getSubgroup() : mostAccumulators));
  }
};

} // namespace
} // namespace kgen::plan
