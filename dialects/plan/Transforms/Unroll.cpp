#include "dialects/plan/Transforms/Passes.h"
#include "dialects/plan/Transforms/Workload.h"

using namespace mlir;
using llvm::divideCeilSigned;

namespace kgen::plan {
#define GEN_PASS_DEF_UNROLL
#include "dialects/plan/Transforms/Passes.h.inc"

namespace {

/// Compilers take more than linear time over written-out loops, so a long stage writes out less.
int64_t elementsWrittenOut(StageOp stage) {
  constexpr int64_t mostOps = 1000;
  constexpr int64_t mostWrittenOut = 8192;
  auto costWithin = [&](int64_t limit) {
    int64_t cost = 0;
    stage.walk([&](Operation *op) {
      if (isCollective(op))
        ++cost;
      else if (costOf(op) > 0)
        cost +=
            costOf(op) * std::min(limit, divideCeilSigned(row::sizeOf(op->getResult(0)),
                                                          stage.getLanes() * stage.getSharers()));
    });
    return cost;
  };
  int64_t limit = costWithin(1) > mostOps ? 1 : stage.getUnrollAttr().getWhole();
  while (limit > 1 && costWithin(limit) > mostWrittenOut)
    limit /= 2;
  return limit;
}

void unrollLoops(StageOp stage) {
  if (!stage.getUnroll())
    return;
  int64_t limit = elementsWrittenOut(stage);
  // For a loop that gives each lane so many elements in a turn.
  auto unrollFor = [&](int64_t elements) {
    int64_t whole = std::max<int64_t>(limit / elements, 1);
    return UnrollAttr::get(stage.getContext(), whole,
                           std::clamp<int64_t>(whole / 2, 1, stage.getUnrollAttr().getBy()));
  };
  auto unrollRows = [&](auto op, LayoutAttr layout, int64_t elements) {
    if (layout.getRows().turns > 1)
      op.setRowUnrollAttr(unrollFor(elements));
  };
  stage.walk([&](SweepOp op) {
    Axis columns = op.getLayout().getColumns();
    op.setUnrollAttr(unrollFor(columns.vector * op.getLayout().getRows().registers));
    unrollRows(op, op.getLayout(), columns.turns * columns.vector);
  });
  stage.walk([&](ReduceOp op) {
    if (LayoutAttr layout = layoutOf(op.getInput())) {
      Axis terms = layout.getColumns();
      op.setUnrollAttr(unrollFor(terms.registers * terms.vector));
      unrollRows(op, layout, divideCeilSigned(terms.length, terms.lanes));
    }
  });
  stage.walk([&](TopKOp op) {
    LayoutAttr layout = layoutOf(op.getInput());
    Axis columns = layout.getColumns();
    UnrollAttr usual = unrollFor(columns.vector);
    bool isWhole = columns.turns <= usual.getWhole();
    // Its blocks are short, and would all be written out although the row cannot be.
    // Intel's compiler writes out short loops by itself, and a long row then spills.
    bool isLong = columns.length > targetOf(op).getNarrowLimit();
    int64_t by = isLong ? std::min<int64_t>(usual.getBy(), 2) : usual.getBy();
    op.setUnrollAttr(isWhole ? usual : UnrollAttr::get(op.getContext(), 2, by));
    op.setUnrollBlocks(isWhole && op.hasThreshold());
    unrollRows(op, layout, op.getTogether() * divideCeilSigned(columns.length, columns.lanes));
  });
  // What is left after the last whole round of a run-time loop goes turn by turn, so rounds are
  // short.
  auto shorten = [&](Operation *op, StringRef name, StringRef length) {
    auto unroll = op->getAttrOfType<UnrollAttr>(name);
    if (unroll && op->hasAttr(length))
      op->setAttr(name,
                  UnrollAttr::get(op->getContext(), std::min(unroll.getWhole(), stage.getLeading()),
                                  std::min<int64_t>(unroll.getBy(), 2)));
  };
  stage.walk([&](Operation *op) {
    shorten(op, "unroll", "live");
    shorten(op, "row_unroll", "live_rows");
  });
  for (auto scan : stage.getOps<row::ScanOp>())
    scan.setTogether(4 * stage.getUnrollAttr().getBy());
  stage.removeUnrollAttr();
  stage.setLeading(1);
}

struct Unroll : impl::UnrollBase<Unroll> {
  using Base::Base;

  void runOnOperation() override {
    getOperation().walk(unrollLoops);
    getOperation().walk([](ReduceOp op) {
      if (op.getAccumulators() == 0)
        op.setUnrollAttr(op.isShort() ? UnrollAttr::get(op.getContext(), op.getLength(), 1)
                                      : UnrollAttr::get(op.getContext(), 1, 4));
    });
  }
};

} // namespace
} // namespace kgen::plan
