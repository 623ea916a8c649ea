// A GPU's own compiler leaves a load close to its use, and seldom moves one past an exchange
// between lanes. Each such load is then a separate wait for memory.
#include "dialects/lane/Transforms/Entries.h"

using namespace mlir;

namespace kgen::lane {
namespace {

class LoadHoister {
public:
  LoadHoister(func::FuncOp function, Block &block) : function(function), block(block) {}

  void run(int64_t words) {
    SmallVector<LoadOp> loads;
    for (Operation &op : block) {
      auto load = dyn_cast<LoadOp>(op);
      bool isPlain =
          isa<ThreadOp, GroupOp, AdvanceOp>(op) || isa<arith::ArithDialect>(op.getDialect());
      if (!llvm::all_of(op.getOperands(), [&](Value v) { return isKnownAtStart(v); }))
        continue;
      if (load && isConstant(load))
        loads.push_back(load);
      else if (isPlain)
        movable.insert(&op);
    }
    // A token's own rows come from farther away than what all tokens share.
    for (bool wantsRows : {true, false})
      for (LoadOp load : loads)
        if (readsRow(load) == wantsRows && std::cmp_less_equal(load.getNumResults(), words)) {
          words -= load.getNumResults();
          hoist(load);
        }
  }

private:
  bool isKnownAtStart(Value value) const {
    return isa<BlockArgument>(value) || value.getParentBlock() != &block ||
           movable.contains(value.getDefiningOp());
  }

  static bool readsRow(LoadOp load) {
    auto advance = load.getPointer().getDefiningOp<AdvanceOp>();
    return advance && !matchPattern(advance.getCount(), m_Constant());
  }

  bool isConstant(LoadOp load) {
    BlockArgument argument = argumentBehind(load.getPointer());
    return argument && function.getArgAttr(argument.getArgNumber(), constantAttribute);
  }

  void hoist(Operation *op) {
    for (Value operand : op->getOperands())
      if (Operation *source = operand.getDefiningOp(); source && movable.erase(source))
        hoist(source);
    if (last)
      op->moveAfter(last);
    else if (op != &block.front())
      op->moveBefore(&block.front());
    last = op;
  }

  func::FuncOp function;
  Block &block;
  DenseSet<Operation *> movable;
  Operation *last = nullptr;
};

} // namespace

void loadEarly(func::FuncOp function, int64_t words) {
  function.walk([&](Block *block) { LoadHoister(function, *block).run(words); });
}

} // namespace kgen::lane
