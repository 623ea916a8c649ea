// A launch's limit on registers lets more groups share a unit. Under a limit that its values do not
// fit, a GPU's own compiler spills them, which costs more than those groups gain.
#include "dialects/lane/Transforms/Passes.h"

#include <numeric>

using namespace mlir;

namespace kgen::lane {
#define GEN_PASS_DEF_RAISEREGISTERS
#include "dialects/lane/Transforms/Passes.h.inc"

namespace {

/// Arguments and constants lie elsewhere, and truth values have registers of their own.
int64_t wordsOf(Value value) {
  Type type = value.getType();
  if (isa<func::FuncOp>(value.getParentBlock()->getParentOp()) && isa<BlockArgument>(value))
    return 0;
  if (matchPattern(value, m_Constant()))
    return 0;
  return type.isIntOrFloat() ? (type.getIntOrFloatBitWidth() + 30) / 32 : 2;
}

/// The most words that are live at once, with the ops in their present order.
int64_t peakWords(func::FuncOp function) {
  DenseMap<Operation *, int64_t> starts, ends;
  int64_t time = 0;
  function.walk([&](Operation *op, const WalkStage &stage) {
    if (stage.isBeforeAllRegions())
      starts[op] = ++time;
    ends[op] = time;
  });
  std::vector<int64_t> changes(time + 2);
  auto add = [&](Value value, int64_t first) {
    int64_t last = first;
    for (Operation *user : value.getUsers()) {
      last = std::max(last, starts[user]);
      // The next turn of a loop needs it again.
      for (; user->getBlock() != value.getParentBlock(); user = user->getParentOp())
        if (isa<LoopLikeOpInterface>(user->getParentOp()))
          last = std::max(last, ends[user->getParentOp()]);
    }
    changes[first] += wordsOf(value);
    changes[last] -= wordsOf(value);
  };
  function.walk([&](Block *block) {
    for (Value argument : block->getArguments())
      add(argument, starts[&block->front()] - 1);
    for (Operation &op : *block)
      for (Value result : op.getResults())
        add(result, ends[&op]);
  });
  std::partial_sum(changes.begin(), changes.end(), changes.begin());

  return std::ranges::max(changes);
}

/// A GEMM's limit goes with the size of its tiles. A tally needs many groups to hide its atomics.
bool needsItsLimit(func::FuncOp function) {
  return function
      .walk([](Operation *op) { return WalkResult(failure(isa<MatrixOp, AccumulateOp>(op))); })
      .wasInterrupted();
}

struct RaiseRegisters : impl::RaiseRegistersBase<RaiseRegisters> {
  void runOnOperation() override {
    getOperation().walk([](func::FuncOp function) {
      auto registers = function->getAttrOfType<IntegerAttr>(registersAttribute);
      if (!registers || needsItsLimit(function))
        return;
      // By reordering, ptxas saves about a quarter.
      if (int64_t peak = peakWords(function); 3 * peak > 4 * registers.getInt())
        function->setAttr(registersAttribute, IntegerAttr::get(registers.getType(), peak));
    });
  }
};

} // namespace
} // namespace kgen::lane
