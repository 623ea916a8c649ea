// An update in place comes last, and must then read only the element that it overwrites.
#include "dialects/plan/Transforms/Passes.h"
#include "dialects/plan/Transforms/Workload.h"
#include "dialects/row/Transforms/Graph.h"

using namespace mlir;

namespace kgen::plan {
#define GEN_PASS_DEF_ORDERUPDATES
#include "dialects/plan/Transforms/Passes.h.inc"

namespace {

/// Whether `root` reads an `inout` tensor anywhere but at the element being stored.
bool readsAcross(Value root) {
  auto isKept = [](Value v) { return !v.getDefiningOp() || isCollective(v.getDefiningOp()); };
  SmallVector<Value> across;
  row::coneOf(root, [&](Value v) {
    bool stops = isKept(v) || !(isElementwise(v.getDefiningOp()) || v.getDefiningOp<row::LoadOp>());
    if (stops)
      across.push_back(v);
    return stops;
  });
  return llvm::any_of(row::coneOf(across, isKept), [](Operation *op) {
    auto load = dyn_cast<row::LoadOp>(op);
    return load && load.getTensor().getRole() == row::Role::InOut;
  });
}

void orderUpdates(StageOp stage) {
  auto stores = llvm::to_vector(stage.getOps<row::StoreOp>());
  auto isUpdate = [](row::StoreOp op) { return op.getTensor().getRole() == row::Role::InOut; };
  if (llvm::none_of(stores, isUpdate))
    return;
  for (row::StoreOp store : stores) {
    bool across = readsAcross(store.getValue());
    if (across && isUpdate(store))
      store.getValue().getDefiningOp()->setAttr(keepAttribute, UnitAttr::get(store.getContext()));
    if (!across || isUpdate(store))
      store->setAttr(lastAttribute, UnitAttr::get(store.getContext()));
  }
}

struct OrderUpdates : impl::OrderUpdatesBase<OrderUpdates> {
  using Base::Base;

  void runOnOperation() override { getOperation().walk(orderUpdates); }
};

} // namespace
} // namespace kgen::plan
