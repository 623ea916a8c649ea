#include "dialects/row/IR/TokenDependence.h"

using namespace mlir;

namespace kgen::row {

DenseSet<Value> findPerTokenValues(KernelOp kernel, bool countsStores) {
  SmallVector<Value> pending;
  kernel.walk([&](Operation *op) {
    auto tensor = isa<LoadOp, StoreOp>(op) ? op->getAttrOfType<TensorAttr>("tensor") : nullptr;
    bool isOwnRow =
        tensor && tensor.getExtent() == Extent::PerToken && (countsStores || isa<LoadOp>(op));
    if (isOwnRow || isa<TokenOp, RunningOp, CumcountOp>(op))
      pending.push_back(op->getResult(0));
  });
  DenseSet<Value> perToken;
  while (!pending.empty()) {
    Value value = pending.pop_back_val();
    if (!perToken.insert(value).second)
      continue;
    for (OpOperand &use : value.getUses()) {
      Operation *user = use.getOwner();
      if (auto repeat = dyn_cast<RepeatOp>(isa<YieldOp>(user) ? user->getParentOp() : user))
        pending.append({repeat.getBody()->getArgument(use.getOperandNumber()),
                        repeat.getResult(use.getOperandNumber())});
      else if (!isa<AcrossOp, BincountOp>(user))
        llvm::append_range(pending, user->getResults());
    }
  }
  return perToken;
}

} // namespace kgen::row
