#include "tools/judge/InputUses.h"

using namespace mlir;

namespace kgen::interpreter {
namespace {

using row::Fn;

bool isIntegerArithmetic(row::MapOp map) {
  const row::FnFacts &facts = row::factsOf(map.getFn());
  return facts.takesFloats && facts.takesIntegers && row::kindOf(map).isInteger(64);
}

/// The operands whose elements `op` passes on. For integers, arithmetic counts as passing on.
ValueRange passedOn(Operation *op) {
  if (isa<row::ViewOp, row::GatherOp, row::TakeOp, row::RoundOp, row::StoreOp>(op))
    return op->getOperands().take_front();
  auto map = dyn_cast<row::MapOp>(op);
  if (map && map.getFn() == Fn::Where)
    return map.getInputs().drop_front();
  if (isa<row::ConcatOp, row::RepeatOp>(op) || (map && isIntegerArithmetic(map)))
    return op->getOperands();
  return {};
}

/// The ops at which the elements of `value` start. Gives up on a long trail, to stay linear.
SmallVector<Operation *> originsOf(Value value) {
  constexpr int mostVisited = 64;
  SmallVector<Operation *> origins;
  SmallVector<Value> pending = {value};
  for (int visited = 0; !pending.empty() && visited < mostVisited; ++visited) {
    Operation *op = pending.pop_back_val().getDefiningOp();
    if (!op)
      continue;
    if (ValueRange sources = passedOn(op); sources.empty())
      origins.push_back(op);
    else
      llvm::append_range(pending, sources.take_front(mostVisited));
  }
  return origins;
}

} // namespace

DenseMap<row::TensorAttr, InputUse> findInputUses(row::KernelOp kernel, int64_t tableHeight) {
  DenseMap<row::TensorAttr, InputUse> uses;
  auto mark = [&](Value value, function_ref<void(InputUse &)> update) {
    for (Operation *origin : originsOf(value)) {
      if (auto load = dyn_cast<row::LoadOp>(origin))
        update(uses[load.getTensor()]);
      else if (auto lookup = dyn_cast<row::LookupOp>(origin))
        update(uses[lookup.getTensor()]);
    }
  };
  auto markIndex = [&](Value ids, int64_t bound) {
    mark(ids, [&](InputUse &use) {
      use.indexBound = use.indexBound ? std::min(use.indexBound, bound) : bound;
    });
  };
  auto markMap = [&](row::MapOp map) {
    const row::FnFacts &facts = row::factsOf(map.getFn());
    if (facts.wantsPositive)
      mark(map.getInputs()[0], [](InputUse &use) { use.mustBePositive = true; });
    if (facts.compares && !facts.commutes)
      for (int side : {0, 1})
        if (llvm::any_of(originsOf(map.getInputs()[side]), llvm::IsaPred<row::TokenOp>))
          mark(map.getInputs()[1 - side], [](InputUse &use) { use.isTokenCount = true; });
  };
  kernel.walk([&](Operation *op) {
    if (auto gather = dyn_cast<row::GatherOp>(op))
      markIndex(gather.getIds(), row::shapeOf(gather.getInput())[gather.getAxis()]);
    else if (auto take = dyn_cast<row::TakeOp>(op))
      markIndex(take.getIds(), row::shapeOf(take.getInput()).back());
    else if (auto lookup = dyn_cast<row::LookupOp>(op))
      markIndex(lookup.getIds(), tableHeight);
    else if (auto map = dyn_cast<row::MapOp>(op))
      markMap(map);
    else if (auto matmul = dyn_cast<row::MatmulOp>(op))
      for (Value operand : op->getOperands())
        mark(operand,
             [&](InputUse &use) { use.contractedLength = row::shapeOf(matmul.getLhs()).back(); });
  });
  return uses;
}

} // namespace kgen::interpreter
