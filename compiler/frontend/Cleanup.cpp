#include "compiler/frontend/Cleanup.h"

using namespace mlir;

namespace kgen::frontend {
namespace {

void resolveConstantChoice(Operation *op) {
  if (auto map = dyn_cast<row::MapOp>(op); map && map.getFn() == row::Fn::Where) {
    if (auto condition = map.getInputs()[0].getDefiningOp<row::ConstantOp>())
      map.replaceAllUsesWith(
          map.getInputs()[cast<BoolAttr>(condition.getValue()).getValue() ? 1 : 2]);
    return;
  }
  auto repeat = dyn_cast<row::RepeatOp>(op);
  if (!repeat || repeat.getCount() > 1)
    return;
  if (repeat.getCount() == 0)
    return repeat->replaceAllUsesWith(repeat.getInits());
  Block *body = repeat.getBody();
  for (auto [argument, init] : llvm::zip(body->getArguments(), repeat.getInits()))
    argument.replaceAllUsesWith(init);
  repeat->replaceAllUsesWith(body->back().getOperands());
  op->getBlock()->getOperations().splice(op->getIterator(), body->getOperations(), body->begin(),
                                         std::prev(body->end()));
}

void eraseDead(Block &block, const DenseSet<Value> &live);

/// Replaces `repeat` by one that carries only its live values.
void prune(row::RepeatOp repeat, const DenseSet<Value> &live) {
  llvm::BitVector dead(repeat.getNumResults());
  SmallVector<Value> inits, results;
  for (OpResult result : repeat.getResults()) {
    if (live.contains(result)) {
      inits.push_back(repeat.getInits()[result.getResultNumber()]);
      results.push_back(result);
    } else {
      dead.set(result.getResultNumber());
    }
  }
  Block *body = repeat.getBody();
  body->back().eraseOperands(dead);
  eraseDead(*body, live);
  if (dead.none())
    return;
  body->eraseArguments(dead);
  OpBuilder builder(repeat);
  auto pruned = row::RepeatOp::create(builder, repeat.getLoc(), body->getArgumentTypes(),
                                      repeat.getCount(), inits);
  pruned.getRegion().takeBody(repeat.getRegion());
  for (auto [old, fresh] : llvm::zip(results, pruned.getResults()))
    old.replaceAllUsesWith(fresh);
  repeat.erase();
}

void eraseDead(Block &block, const DenseSet<Value> &live) {
  auto ops = llvm::to_vector(llvm::make_pointer_range(block));
  for (Operation *op : llvm::reverse(ops)) {
    if (isa<row::YieldOp>(op))
      continue;
    if (llvm::none_of(op->getResults(), [&](Value result) { return live.contains(result); }))
      op->erase();
    else if (auto repeat = dyn_cast<row::RepeatOp>(op))
      prune(repeat, live);
  }
}

} // namespace

DenseSet<Value> findLiveValues(row::KernelOp kernel) {
  DenseSet<Value> live;
  SmallVector<Value> pending;
  for (auto store : kernel.getRegion().getOps<row::StoreOp>())
    pending.push_back(store);
  for (auto view : kernel.getRegion().getOps<row::ViewOp>())
    if (view->hasAttr(row::markAttribute))
      pending.push_back(view);
  while (!pending.empty()) {
    Value value = pending.pop_back_val();
    if (!live.insert(value).second)
      continue;
    if (auto argument = dyn_cast<BlockArgument>(value)) {
      pending.push_back(argument.getOwner()->getParentOp()->getResult(argument.getArgNumber()));
    } else if (auto repeat = value.getDefiningOp<row::RepeatOp>()) {
      unsigned index = cast<OpResult>(value).getResultNumber();
      pending.append({repeat.getInits()[index], repeat.getBody()->back().getOperand(index)});
    } else {
      llvm::append_range(pending, value.getDefiningOp()->getOperands());
    }
  }
  return live;
}

void cleanUp(row::KernelOp kernel) {
  kernel.walk(resolveConstantChoice);
  eraseDead(*kernel.getBody(), findLiveValues(kernel));
}

} // namespace kgen::frontend
