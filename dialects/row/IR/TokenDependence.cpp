#include "dialects/row/IR/TokenDependence.h"

using namespace mlir;

namespace kgen::row {

DenseSet<Value> findPerTokenValues(KernelOp kernel) {
  SmallVector<Value> pending;
  kernel.walk([&](Operation *op) {
    auto load = dyn_cast<LoadOp>(op);
    if (isa<TokenOp, StoreOp>(op) || (load && load.getTensor().getExtent() == Extent::PerToken))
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
      else
        llvm::append_range(pending, user->getResults());
    }
  }
  return perToken;
}

} // namespace kgen::row
