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
  Value hit = b.map(Fn::Eq, {x, b.view(b.reduce(Combiner::Max, x, 1), shape, {inner, 0, 1})});
  if (kindOf(x).isF32())
    hit = b.map(Fn::Or, {hit, b.map(Fn::Ne, {x, x})});
  Value last = b.full(shape, b.getI64Type(), static_cast<double>(length - 1));
  b.replaceWith(b.reduce(Combiner::Min, b.map(Fn::Where, {hit, b.positions(shape, 1), last}), 1));
}

/// Running sums along the middle of three axes. Blocks keep the work linear and the error small.
Value runningSums(GraphBuilder &b, Value x) {
  constexpr int64_t block = 8;
  auto [outer, length, inner] = AroundAxis(shapeOf(x), 1);
  Type kind = kindOf(x);
  if (length <= block) {
    Shape pairs{outer, length, length, inner};
    Value earlier = b.map(Fn::Le, {b.positions(pairs, 2), b.positions(pairs, 1)});
    Value terms = b.view(x, pairs, {length * inner, 0, inner, 1});
    return b.reduce(Combiner::Sum, b.map(Fn::Where, {earlier, terms, b.full(pairs, kind, 0)}), 2);
  }
  int64_t blocks = llvm::divideCeilSigned(length, block);
  if (int64_t missing = blocks * block - length)
    x = b.concat(x, b.full({outer, missing, inner}, kind, 0), 1);
  x = b.reshape(x, {outer * blocks, block, inner});
  Value totals =
      b.view(b.reduce(Combiner::Sum, x, 1), {outer, blocks - 1, inner}, {blocks * inner, inner, 1});
  Value before = b.concat(b.full({outer, 1, inner}, kind, 0), runningSums(b, totals), 1);
  Value sums = b.map(Fn::Add, {b.view(before, shapeOf(x), {inner, 0, 1}), runningSums(b, x)});
  return b.view(sums, {outer, length, inner}, {blocks * block * inner, inner, 1});
}

void expand(CumsumOp op) {
  GraphBuilder b(op);
  auto [outer, length, inner] = AroundAxis(shapeOf(op.getInput()), op.getAxis());
  b.replaceWith(runningSums(b, b.reshape(op.getInput(), {outer, length, inner})));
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
