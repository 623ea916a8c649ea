#include "dialects/row/IR/TokenDependence.h"

using namespace mlir;

namespace kgen::row {
namespace {

/// The results of the ops that `starts` accepts, and all that they flow into short of an op that
/// `stops` accepts.
DenseSet<Value> follow(KernelOp kernel, function_ref<bool(Operation *)> starts,
                       function_ref<bool(Operation *)> stops) {
  SmallVector<Value> pending;
  kernel.walk([&](Operation *op) {
    if (starts(op))
      pending.push_back(op->getResult(0));
  });
  DenseSet<Value> reached;
  while (!pending.empty()) {
    Value value = pending.pop_back_val();
    if (!reached.insert(value).second)
      continue;
    for (OpOperand &use : value.getUses()) {
      Operation *user = use.getOwner();
      if (auto repeat = dyn_cast<RepeatOp>(isa<YieldOp>(user) ? user->getParentOp() : user))
        pending.append({repeat.getBody()->getArgument(use.getOperandNumber()),
                        repeat.getResult(use.getOperandNumber())});
      else if (!stops(user))
        llvm::append_range(pending, user->getResults());
    }
  }
  return reached;
}

} // namespace

DenseSet<Value> findPerTokenValues(KernelOp kernel, bool countsStores) {
  auto starts = [&](Operation *op) {
    auto tensor = isa<LoadOp, StoreOp>(op) ? op->getAttrOfType<TensorAttr>("tensor") : nullptr;
    bool isOwnRow =
        tensor && tensor.getExtent() == Extent::PerToken && (countsStores || isa<LoadOp>(op));
    return isOwnRow || isa<TokenOp, RunningOp, CumcountOp>(op);
  };
  return follow(kernel, starts, llvm::IsaPred<AcrossOp, BincountOp>);
}

DenseSet<TensorAttr> findBatchDependentOutputs(KernelOp kernel) {
  DenseSet<TensorAttr> outputs;
  auto starts = [](Operation *op) { return crossesTokens(op) || isa<TokensOp>(op); };
  for (Value value : follow(kernel, starts, [](Operation *) { return false; }))
    if (auto store = value.getDefiningOp<StoreOp>())
      outputs.insert(store.getTensor());
  return outputs;
}

bool dependsOnPosition(KernelOp kernel) {
  return kernel.walk([](TokenOp) { return WalkResult::interrupt(); }).wasInterrupted();
}

bool writesTable(KernelOp kernel) {
  return llvm::any_of(kernel.getDeclarations(), [](TensorAttr tensor) {
    return tensor.isWritten() && tensor.getExtent() == Extent::Table;
  });
}

bool keepsTokensApart(KernelOp kernel) {
  return !writesTable(kernel) && findBatchDependentOutputs(kernel).empty();
}

} // namespace kgen::row
