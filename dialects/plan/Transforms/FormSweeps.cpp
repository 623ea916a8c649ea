#include "dialects/plan/Transforms/Layouts.h"
#include "dialects/plan/Transforms/Passes.h"
#include "dialects/plan/Transforms/Workload.h"
#include "dialects/row/Transforms/Graph.h"

using namespace mlir;

namespace kgen::plan {
#define GEN_PASS_DEF_FORMSWEEPS
#include "dialects/plan/Transforms/Passes.h.inc"

namespace {

struct FormSweeps : impl::FormSweepsBase<FormSweeps> {
  using Base::Base;

  void runOnOperation() override {
    getOperation().walk([&](StageOp stage) {
      stage.walk([&](WriteOp write) {
        // A loop for each element would undo a wide load.
        Operation *source = write.getValue().getDefiningOp();
        int64_t vector = source && isCollective(source) ? 1 : stage.getVector();
        ImplicitLocOpBuilder b(write.getLoc(), write);
        if (!layoutOf(write.getValue()))
          sweep(b, {write}, layoutFor(row::shapeOf(write.getValue()), vector, stage, 1));
      });
      sweepStores(stage);
    });
  }

  /// Stores of one size share a sweep, after all else that the stage does.
  void sweepStores(StageOp stage) const {
    std::map<std::pair<bool, int64_t>, SmallVector<Operation *>> groups;
    for (auto store : stage.getOps<row::StoreOp>())
      groups[{store->removeDiscardableAttr(lastAttribute) != nullptr, row::sizeOf(store)}]
          .push_back(store);
    for (const auto &[key, stores] : groups) {
      ArrayRef<int64_t> shape = row::shapeOf(stores.front()->getOperand(0));
      for (Operation *store : stores)
        if (row::shapeOf(store->getOperand(0)).size() > shape.size())
          shape = row::shapeOf(store->getOperand(0));
      auto b = ImplicitLocOpBuilder::atBlockEnd(row::placeOf(stores.front()), stage.getBody());
      sweep(b, stores, layoutFor(shape, stage.getVector(), stage, stage.getParts()))
          .setLast(key.first);
    }
  }

  LayoutAttr layoutFor(ArrayRef<int64_t> shape, int64_t vector, StageOp stage,
                       int64_t groups) const {
    int64_t size = llvm::product_of(shape);
    int64_t last = shape.empty() ? 1 : shape.back();
    int64_t lanes = stage.getLanes() * groups;
    vector = fitVector(vector, last, size, std::min(lanes, targetOf(stage).getSubgroup()));
    int64_t together = rowsSweptTogether(shape, mostRows);
    // A loop over rows saves dividing by their length, if they are long enough to fill the lanes.
    bool byRow = together > 1 || lanes == 1 || last >= 4 * lanes * vector;
    int64_t length = byRow ? last : size;
    return LayoutAttr::streamed(
        stage.getContext(), {.length = size / length, .registers = together},
        {.length = length, .vector = vector, .lanes = stage.getLanes(), .groups = groups});
  }

  static SweepOp sweep(ImplicitLocOpBuilder &b, ArrayRef<Operation *> stores, LayoutAttr layout) {
    for (Operation *store : stores)
      store->setOperand(0, convert(b, store->getOperand(0), layout));
    auto op = SweepOp::create(b);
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
