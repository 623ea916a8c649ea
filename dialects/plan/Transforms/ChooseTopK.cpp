#include "dialects/plan/Transforms/Layouts.h"
#include "dialects/plan/Transforms/Passes.h"
#include "dialects/row/Transforms/Graph.h"
#include "dialects/row/Transforms/IntegerRanges.h"

using namespace mlir;

namespace kgen::plan {
#define GEN_PASS_DEF_CHOOSETOPK
#include "dialects/plan/Transforms/Passes.h.inc"

namespace {

/// Each row goes to some lanes of one subgroup.
LayoutAttr layoutFor(Value input, StageOp stage) {
  int64_t total = row::sizeOf(input);
  int64_t length = row::shapeOf(input).back();
  int64_t available = std::min(stage.getLanes(), targetOf(stage).getSubgroup());
  int64_t vector = fitVector(stage.getVector(), length, total, available);
  int64_t lanes = std::min<int64_t>(available, llvm::PowerOf2Ceil(length / vector));
  return LayoutAttr::streamed(input.getContext(),
                              {.length = total / length, .lanes = stage.getLanes() / lanes},
                              {.length = length, .vector = vector, .lanes = lanes});
}

struct ChooseTopK : impl::ChooseTopKBase<ChooseTopK> {
  using Base::Base;

  void runOnOperation() override {
    getOperation().walk([&](StageOp stage) {
      row::IntegerRanges ranges(stage);
      stage.walk([&](Operation *op) {
        if (!isa<row::TopKOp, row::BestOp>(op))
          return;
        row::GraphBuilder b(op);
        TopKOp chosen = create(b, op, stage);
        ranges.passOn(op->getResult(0), chosen);
        b.replaceWith(chosen.getResult());
      });
    });
  }

  TopKOp create(row::GraphBuilder &b, Operation *op, StageOp stage) const {
    Value input = op->getOperand(0);
    int64_t k = row::shapeOf(op->getResult(0)).back();
    bool givesValues = isa<row::BestOp>(op);
    LayoutAttr layout = layoutFor(input, stage);
    Axis columns = layout.getColumns();

    TopKMethod method = TopKMethod::Search;
    if (k > longestList || !row::kindOf(input).isF32()) {
      if (longestList > 0)
        emitRemark(b.getLoc()) << "this topk searches its row once for each pick. The fast "
                               << "schedule takes up to " << longestList.getValue()
                               << " picks among floats";
    } else if (givesValues) {
      method = TopKMethod::Merge;
    } else {
      bool hasFew = columns.turns * columns.vector <= std::max<int64_t>(k, 8);
      method = hasFew ? TopKMethod::Sort : TopKMethod::Filter;
    }
    auto topk = TopKOp::create(b, op->getResult(0).getType(), method, convert(b, input, layout),
                               Value(), k, 1, nullptr, nullptr, givesValues);
    if (method == TopKMethod::Filter) {
      auto blocks = static_cast<int64_t>(llvm::PowerOf2Ceil(k + 1)) * blocksPerPick;
      topk.setBlock(
          std::max<int64_t>(columns.turns / llvm::divideCeilSigned(blocks, columns.lanes), 1));
    }
    return topk;
  }
};

} // namespace
} // namespace kgen::plan
