#include "dialects/row/Transforms/Graph.h"
#include "dialects/row/Transforms/Passes.h"

using namespace mlir;

namespace kgen::row {
#define GEN_PASS_DEF_EXPANDCOMPOUNDS
#include "dialects/row/Transforms/Passes.h.inc"

namespace {

void expand(IsInOp op) {
  GraphBuilder b(op);
  Shape pairs{sizeOf(op.getInput()), sizeOf(op.getSet())};
  Value equal =
      b.map(Fn::Eq, {b.view(op.getInput(), pairs, {1, 0}), b.view(op.getSet(), pairs, {0, 1})});
  b.replaceWith(b.reduce(Combiner::Max, equal, 1));
}

void expand(ArgmaxOp op) {
  GraphBuilder b(op);
  auto [outer, length, inner] = AroundAxis(shapeOf(op.getInput()), op.getAxis());
  Shape shape{outer, length, inner};
  Value x = b.reshape(op.getInput(), shape);
  Value hit = b.map(
      Fn::Eq, {x, b.view(b.reduce(Combiner::Max, x, 1, op.getLiveAttr()), shape, {inner, 0, 1})});
  if (kindOf(x).isF32())
    hit = b.map(Fn::Or, {hit, b.map(Fn::Ne, {x, x})});
  Value last = b.full(shape, b.getI64Type(), static_cast<double>(length - 1));
  b.replaceWith(b.reduce(Combiner::Min, b.map(Fn::Where, {hit, b.positions(shape, 1), last}), 1,
                         op.getLiveAttr()));
}

void expand(CumsumOp op) {
  GraphBuilder b(op);
  auto [outer, length, inner] = AroundAxis(shapeOf(op.getInput()), op.getAxis());
  b.replaceWith(b.runningSums(b.reshape(op.getInput(), {outer, length, inner})));
}

struct ExpandCompounds : impl::ExpandCompoundsBase<ExpandCompounds> {
  using Base::Base;

  void runOnOperation() override {
    getOperation().walk([](Operation *any) {
      TypeSwitch<Operation *>(any).Case<IsInOp, ArgmaxOp, CumsumOp>([](auto op) { expand(op); });
    });
    removeRedundancy(getOperation());
  }
};

} // namespace
} // namespace kgen::row
