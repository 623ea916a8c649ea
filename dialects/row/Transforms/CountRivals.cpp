// Where only the set of picks matters, their order need not be found. Each element counts those
// that beat it, all at once, and is picked if they are fewer than k.
#include "dialects/row/Transforms/Graph.h"
#include "dialects/row/Transforms/Passes.h"

#include <deque>

using namespace mlir;

namespace kgen::row {
#define GEN_PASS_DEF_COUNTRIVALS
#include "dialects/row/Transforms/Passes.h.inc"

namespace {

/// The work grows with the square of the length.
constexpr int64_t longestRow = 16;

void countRivals(IsInOp op) {
  auto topk = op.getSet().getDefiningOp<TopKOp>();
  Value positions = skipReshapes(op.getInput());
  if (!topk || !topk->hasOneUse() || !positions.getDefiningOp<IotaOp>())
    return;
  Shape shape(shapeOf(topk.getInput()));
  if (shapeOf(positions) != ArrayRef(shape) || shape.front() > longestRow ||
      !kindOf(topk.getInput()).isF32())
    return;

  GraphBuilder b(op);
  auto constant = [&](int64_t n) { return b.full(shape, b.getI64Type(), static_cast<double>(n)); };
  Value keys = b.map(Fn::OrderKey, topk.getInput());
  Value justBelow = b.map(Fn::Sub, {keys, constant(1)});
  std::deque<Value> counts;
  for (int64_t other = 0; other < shape.front(); ++other) {
    Value losesTies = b.map(Fn::Lt, {constant(other), positions});
    Value bar = b.map(Fn::Where, {losesTies, justBelow, keys});
    Value isBeaten = b.map(Fn::Lt, {bar, b.view(keys, shape, {0}, other)});
    counts.push_back(b.map(Fn::Where, {isBeaten, constant(1), constant(0)}));
  }
  // A tree, so that no addition waits for all the others.
  for (; counts.size() > 1; counts.erase(counts.begin(), counts.begin() + 2))
    counts.push_back(b.map(Fn::Add, {counts[0], counts[1]}));
  b.replaceWith(b.map(Fn::Lt, {counts.front(), constant(sizeOf(topk))}));
}

struct CountRivals : impl::CountRivalsBase<CountRivals> {
  using Base::Base;

  void runOnOperation() override {
    getOperation().walk(countRivals);
    removeRedundancy(getOperation());
  }
};

} // namespace
} // namespace kgen::row
