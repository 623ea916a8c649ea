// A GPU's own compiler leaves a load close to its use, and seldom moves one past an exchange
// between lanes. Each such load is then a separate wait for memory.
#include "dialects/lane/Transforms/Passes.h"

using namespace mlir;

namespace kgen::lane {
#define GEN_PASS_DEF_HOISTLOADS
#include "dialects/lane/Transforms/Passes.h.inc"

namespace {

/// These part the steps of a fused launch, each of which needs all the registers.
bool isGlobalBarrier(Operation *op) {
  auto barrier = dyn_cast<BarrierOp>(op);
  return barrier && barrier.getGlobal();
}

class LoadHoister {
public:
  /// Takes the block's ops from after `start`, which may be null, up to its next global barrier.
  LoadHoister(func::FuncOp function, Block &block, Operation *start = nullptr)
      : function(function), block(block), start(start), last(start) {}

  void run(int64_t words) {
    for (Operation *op = start; op; op = op->getPrevNode())
      earlier.insert(op);
    SmallVector<LoadOp> loads;
    for (Operation &op :
         llvm::make_range(start ? ++start->getIterator() : block.begin(), block.end())) {
      if (isGlobalBarrier(&op))
        break;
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
          if (wantsRows)
            rowLoads.push_back(load);
        }
  }

  /// Makes the loop whose body this is load each turn's rows in the turn before.
  void pipeline(scf::ForOp loop) {
    auto carries = [&](Value value) { return llvm::is_contained(loop.getRegionIterArgs(), value); };
    if (rowLoads.empty())
      return;
    auto prefix = llvm::to_vector(llvm::make_pointer_range(
        llvm::make_range(block.begin(), ++rowLoads.back()->getIterator())));
    if (llvm::any_of(prefix,
                     [&](Operation *op) { return llvm::any_of(op->getOperands(), carries); }))
      return;
    IRRewriter b(loop);
    Value current = loop.getInductionVar();
    auto loadTurn = [&](Value turn) {
      IRMapping copies;
      copies.map(current, turn);
      for (Operation *op : prefix)
        b.clone(*op, copies);
      SmallVector<Value> values;
      for (LoadOp load : rowLoads)
        for (Value value : load.getValues())
          values.push_back(copies.lookup(value));
      return values;
    };
    SmallVector<Value> first = loadTurn(loop.getLowerBound());
    b.setInsertionPointToStart(&block);
    Location at = loop.getLoc();
    SmallVector<Value> next = loadTurn(
        arith::MinSIOp::create(b, at, arith::AddIOp::create(b, at, current, loop.getStep()),
                               arith::SubIOp::create(b, at, loop.getUpperBound(), loop.getStep())));
    (void)loop.replaceWithAdditionalYields(
        b, first, false, [&](OpBuilder &, Location, ArrayRef<BlockArgument> loaded) {
          for (LoadOp load : rowLoads) {
            load->replaceAllUsesWith(loaded.take_front(load.getNumResults()));
            loaded = loaded.drop_front(load.getNumResults());
          }
          return next;
        });
  }

private:
  bool isKnownAtStart(Value value) const {
    return isa<BlockArgument>(value) || value.getParentBlock() != &block ||
           movable.contains(value.getDefiningOp()) || earlier.contains(value.getDefiningOp());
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
  Operation *start;
  DenseSet<Operation *> earlier;
  DenseSet<Operation *> movable;
  SmallVector<LoadOp> rowLoads;
  Operation *last;
};

void hoistLoads(func::FuncOp function, int64_t words, bool entersLoops) {
  SmallVector<Block *> blocks;
  function.walk([&](Block *block) {
    if (entersLoops || !block->front().getParentOfType<scf::ForOp>())
      blocks.push_back(block);
  });
  for (Block *block : blocks) {
    for (Operation *barrier :
         llvm::filter_to_vector(llvm::make_pointer_range(*block), isGlobalBarrier))
      LoadHoister(function, *block, barrier).run(words);
    LoadHoister hoister(function, *block);
    hoister.run(words);
    if (auto loop = dyn_cast<scf::ForOp>(block->getParentOp());
        loop && function->hasAttr(pipelinedAttribute))
      hoister.pipeline(loop);
  }
}

struct HoistLoads : impl::HoistLoadsBase<HoistLoads> {
  using Base::Base;

  void runOnOperation() override {
    getOperation().walk<WalkOrder::PreOrder>([](func::FuncOp function) {
      // The other registers are for what is computed meanwhile.
      if (auto registers = function->getAttrOfType<IntegerAttr>(registersAttribute))
        hoistLoads(function, registers.getInt() * 5 / 8, true);
      else if (function->hasAttr(waitsForResultsAttribute))
        hoistLoads(function, 8, false); // A few loads fill the time that the entry waits.
      return WalkResult::skip();
    });
  }
};

} // namespace
} // namespace kgen::lane
