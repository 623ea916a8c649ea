// An update in place comes last, and must then read only the element that it overwrites.
#include "dialects/plan/Transforms/Passes.h"
#include "dialects/plan/Transforms/Workload.h"
#include "dialects/row/Transforms/Graph.h"

using namespace mlir;

namespace kgen::plan {
#define GEN_PASS_DEF_ORDERUPDATES
#include "dialects/plan/Transforms/Passes.h.inc"

namespace {

bool readsInOut(Operation *op) {
  return isa<row::LoadOp, row::LookupOp>(op) &&
         op->getAttrOfType<row::TensorAttr>("tensor").getRole() == row::Role::InOut;
}

/// Whether `root` reads an `inout` tensor anywhere but at the element being stored, in one of the
/// tensors that the same sweep stores whole.
bool readsAcross(Value root, const DenseSet<row::TensorAttr> &inStep) {
  auto isKept = [](Value v) { return !v.getDefiningOp() || isCollective(v.getDefiningOp()); };
  SmallVector<Value> across;
  row::coneOf(root, [&](Value v) {
    auto load = v.getDefiningOp<row::LoadOp>();
    bool stops =
        load ? !inStep.contains(load.getTensor()) : isKept(v) || !isElementwise(v.getDefiningOp());
    if (stops)
      across.push_back(v);
    return stops;
  });
  return llvm::any_of(row::coneOf(across, isKept), readsInOut);
}

void orderUpdates(StageOp stage) {
  auto stores = llvm::to_vector(stage.getOps<row::StoreOp>());
  auto updates = llvm::filter_to_vector(stores, isUpdate);
  if (updates.empty())
    return;
  auto mark = UnitAttr::get(stage.getContext());
  for (row::StoreOp store : stores) {
    DenseSet<row::TensorAttr> inStep;
    for (row::StoreOp update : updates)
      if (update.isWhole() && shareSweep(update, store))
        inStep.insert(update.getTensor());
    bool mustWait = llvm::is_contained(updates, store), across = false;
    for (OpOperand &operand : store->getOpOperands()) {
      if (!readsAcross(operand.get(),
                       operand.getOperandNumber() == 0 ? inStep : DenseSet<row::TensorAttr>()))
        continue;
      across = true;
      if (mustWait)
        operand.get().getDefiningOp()->setAttr(keepAttribute, mark);
    }
    if (mustWait || !across)
      store->setAttr(lastAttribute, mark);
  }
}

struct OrderUpdates : impl::OrderUpdatesBase<OrderUpdates> {
  using Base::Base;

  void runOnOperation() override { getOperation().walk(orderUpdates); }
};

} // namespace
} // namespace kgen::plan
