#include "dialects/plan/Transforms/Layouts.h"
#include "dialects/plan/Transforms/Passes.h"
#include "dialects/plan/Transforms/Workload.h"
#include "dialects/row/Transforms/Graph.h"
#include "dialects/row/Transforms/IntegerRanges.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace kgen::plan {
#define GEN_PASS_DEF_DISTRIBUTEREDUCTIONS
#include "dialects/plan/Transforms/Passes.h.inc"

namespace {

/// With a result for each subgroup, none has to wait for another.
LayoutAttr layoutFor(ReduceOp op, StageOp stage, int64_t subgroup) {
  int64_t results = row::sizeOf(op.getInput()) / op.getLength();
  int64_t lanes = std::min(op.getAccumulators(), stage.getLanes());
  if (results * subgroup >= stage.getLanes())
    lanes = std::min(lanes, subgroup);
  return LayoutAttr::streamed(op.getContext(),
                              {.length = results, .lanes = stage.getLanes() / lanes},
                              {.length = op.getLength(),
                               .vector = op.getVector(),
                               .lanes = lanes,
                               .registers = op.getAccumulators() / lanes});
}

void streamTerms(ReduceOp op, LayoutAttr layout) {
  row::GraphBuilder b(op);
  auto [outer, length, inner] = row::AroundAxis(row::shapeOf(op.getInput()), op.getAxis());
  bool isLast = op.getAxis() + 1 == row::typeOf(op.getInput()).getRank();
  for (OpOperand &terms : op->getOpOperands().take_front(op.getFactor() ? 2 : 1)) {
    Value rows = isLast ? terms.get()
                        : b.view(terms.get(), {outer, inner, length}, {length * inner, 1, inner});
    terms.set(convert(b, rows, layout));
  }
  op.setAxis(row::typeOf(op.getInput()).getRank() - 1);
}

/// What one accumulator is moved as.
Type wordOf(ReduceOp op, const row::IntegerRanges &ranges) {
  Builder b(op);
  if (row::kindOf(op.getInput()).isF32())
    return b.getF32Type();
  bool isLong = op.getInto() ? getElementTypeOrSelf(op.getInto()).isInteger(64)
                             : ranges.storageFor(op.getResult()) == row::Storage::I64;
  return b.getIntegerType(isLong ? 64 : 32);
}

struct DistributeReductions : impl::DistributeReductionsBase<DistributeReductions> {
  using Base::Base;

  void runOnOperation() override {
    getOperation().walk([&](StageOp stage) { distribute(stage); });
  }

  void distribute(StageOp stage) const {
    TargetAttr target = targetOf(stage);
    row::IntegerRanges ranges(stage);
    Padding padding(stage);
    DenseMap<Type, Value> exchanges;
    stage.walk([&](ReduceOp op) {
      if (op.getAccumulators() == 0 || layoutOf(op.getInput()))
        return;
      LayoutAttr layout = layoutFor(op, stage, target.getSubgroup());
      // An integer may be trusted as an index, so even its padding is computed.
      if (row::kindOf(op.getInput()).isF32() && layout.getRows().turns > 1)
        op.setLiveRowsAttr(
            row::liveOf(padding.of(op.getInto() ? Value(op.getInto()) : op.getResult()),
                        layout.getRows().length));
      streamTerms(op, layout);
      int64_t lanes = layout.getColumns().lanes;
      // Lanes can disagree on the sign of a zero, or on which NaN they keep.
      bool mayDiffer = op.getCombiner() != row::Combiner::Sum &&
                       row::kindOf(op.getInput()).isF32() && !target.has(Feature::NanMaximum);
      op.setBroadcast(lanes > 1 && (mayDiffer || alwaysBroadcasts));
      if (lanes <= target.getSubgroup())
        return;
      Type word = wordOf(op, ranges);
      Value &exchange = exchanges[word];
      int64_t threads = stage.getParentOp().getThreads();
      ImplicitLocOpBuilder b(row::placeOf(op), stage.getBody()->findAncestorOpInBlock(*op));
      exchange = exchange ? exchange : localBuffer(b, word, 1, threads, threads);
      op.getViaMutable().assign(exchange);
    });
  }
};

} // namespace
} // namespace kgen::plan
