#include "dialects/plan/Transforms/Layouts.h"
#include "dialects/plan/Transforms/Passes.h"
#include "dialects/plan/Transforms/Workload.h"
#include "dialects/row/Transforms/Graph.h"

using namespace mlir;

namespace kgen::plan {
#define GEN_PASS_DEF_FORMSWEEPS
#include "dialects/plan/Transforms/Passes.h.inc"

namespace {

/// Whether a stored element depends on where in its row it is, or on which row that is.
bool rearrangesRows(Operation *store) {
  return llvm::any_of(row::coneOf(store->getOperand(0)), [](Operation *op) {
    auto view = dyn_cast<row::ViewOp>(op);
    return view ? !row::isReshape(view) && row::sizeOf(view.getInput()) > 1
                : isa<row::ConcatOp, row::LookupOp>(op);
  });
}

struct FormSweeps : impl::FormSweepsBase<FormSweeps> {
  using Base::Base;

  void runOnOperation() override {
    getOperation().walk([&](StageOp stage) {
      Padding padding(stage);
      stage.walk([&](WriteOp write) {
        // A loop for each element would undo a wide load.
        Operation *source = write.getValue().getDefiningOp();
        int64_t vector = source && isCollective(source) ? 1 : stage.getVector();
        ImplicitLocOpBuilder b(write.getLoc(), write);
        // An integer may be trusted as an index, so even its padding is written.
        bool isFloat = row::kindOf(write.getValue()).isF32();
        if (!layoutOf(write.getValue()))
          sweep(b, {write}, row::shapeOf(write.getValue()),
                isFloat ? padding.of(write.getBuffer()) : row::Bounds(), vector, 1);
      });
      sweepStores(stage);
    });
  }

  /// Stores of one size share a sweep, after all else that the stage does.
  void sweepStores(StageOp stage) const {
    std::map<std::tuple<bool, int64_t, size_t>, SmallVector<Operation *>> groups;
    auto all = llvm::to_vector(stage.getOps<row::StoreOp>());
    for (row::StoreOp store : all) {
      size_t first =
          llvm::find_if(all, [&](row::StoreOp other) { return shareSweep(store, other); }) -
          all.begin();
      groups[{store->removeDiscardableAttr(lastAttribute) != nullptr, row::sizeOf(store), first}]
          .push_back(store);
    }
    for (const auto &[key, stores] : groups) {
      ArrayRef<int64_t> shape = row::shapeOf(stores.front()->getOperand(0));
      for (Operation *store : stores)
        if (row::shapeOf(store->getOperand(0)).size() > shape.size())
          shape = row::shapeOf(store->getOperand(0));
      auto b = ImplicitLocOpBuilder::atBlockEnd(row::placeOf(stores.front()), stage.getBody());
      sweep(b, stores, shape, row::boundsOf(cast<row::StoreOp>(stores.front())), stage.getVector(),
            stage.getSharers())
          .setLast(std::get<0>(key));
    }
  }

  LayoutAttr layoutFor(ArrayRef<int64_t> shape, ArrayRef<row::Bound> bounds, int64_t vector,
                       StageOp stage, int64_t groups, bool rearranges) const {
    int64_t size = llvm::product_of(shape);
    int64_t last = shape.empty() ? 1 : shape.back();
    int64_t lanes = stage.getLanes() * groups;
    // A lane with a few short rows to itself knows each element's place, so it joins their stores.
    if (lanes == 1 && stage.getPieces() > 1 && bounds.empty() && size <= 8 * vector)
      last = size;
    for (row::Bound bound : bounds)
      vector = std::gcd(vector, bound.live.getMultiple());
    vector = fitVector(vector, last, size, std::min(lanes, targetOf(stage).getSubgroup()));
    int64_t together = rowsSweptTogether(shape, mostRows);
    // A loop over rows saves dividing by their length, if they are long enough to fill the lanes.
    bool byRow =
        together > 1 || lanes == 1 || last >= (row::liveOf(bounds, last) ? 1 : 4) * lanes * vector;
    // Within a row, lanes in lockstep read at distances that are known, and so with one load.
    byRow |= rearranges && targetOf(stage).has(Feature::Lockstep) && 2 * last > lanes * vector;
    int64_t length = byRow ? last : size;
    return LayoutAttr::streamed(
        stage.getContext(), {.length = size / length, .registers = together},
        {.length = length, .vector = vector, .lanes = stage.getLanes(), .groups = groups});
  }

  SweepOp sweep(ImplicitLocOpBuilder &b, ArrayRef<Operation *> stores, ArrayRef<int64_t> shape,
                ArrayRef<row::Bound> bounds, int64_t vector, int64_t groups) const {
    LayoutAttr layout = layoutFor(shape, bounds, vector, stores.front()->getParentOfType<StageOp>(),
                                  groups, llvm::any_of(stores, rearrangesRows));
    for (Operation *store : stores)
      store->setOperand(0, convert(b, store->getOperand(0), layout));
    auto op = SweepOp::create(b);
    op.setLiveAttr(row::liveOf(bounds, layout.getColumns().length));
    op.setLiveRowsAttr(liveRowsOf(layout, bounds));
    for (Operation *store : stores) {
      store->moveBefore(op.getBody(), op.getBody()->end());
      for (Value result : store->getResults())
        result.setType(store->getOperand(0).getType());
    }
    return op;
  }
};

} // namespace
} // namespace kgen::plan
