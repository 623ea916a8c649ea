#include "dialects/plan/Transforms/Passes.h"

using namespace mlir;

namespace kgen::plan {
#define GEN_PASS_DEF_INSERTBARRIERS
#include "dialects/plan/Transforms/Passes.h.inc"

namespace {

bool writesBuffer(Operation *root) {
  return root
      ->walk([](Operation *op) {
        auto reduce = dyn_cast<ReduceOp>(op);
        bool writes =
            reduce ? reduce.getInto() != nullptr
                   : isa<WriteOp, TallyOp>(op) || (isa<TopKOp>(op) && op->getNumResults() == 0);
        return writes ? WalkResult::interrupt() : WalkResult::advance();
      })
      .wasInterrupted();
}

/// A barrier comes as late as it can: before a read, and around a loop that overwrites what it
/// reads.
void insertBarriers(Block &block, Scope scope, bool usesWorkspace) {
  bool isPending = false;
  bool hasUpdated = false;
  for (Operation &op : llvm::make_early_inc_range(block)) {
    auto sweep = dyn_cast<SweepOp>(op);
    bool startsUpdates = sweep && sweep.getLast() && !std::exchange(hasUpdated, true);
    if (startsUpdates || (isPending && isa<ReadOp, row::RepeatOp>(op)) ||
        (isa<row::YieldOp>(op) && writesBuffer(op.getParentOp()))) {
      OpBuilder b(&op);
      BarrierOp::create(b, op.getLoc(), scope, startsUpdates || usesWorkspace);
      isPending = false;
    }
    if (auto repeat = dyn_cast<row::RepeatOp>(op))
      insertBarriers(*repeat.getBody(), scope, usesWorkspace);
    else
      isPending |= writesBuffer(&op);
  }
}

struct InsertBarriers : impl::InsertBarriersBase<InsertBarriers> {
  using Base::Base;

  void runOnOperation() override {
    getOperation().walk([](StageOp stage) {
      if (targetOf(stage).has(Feature::Lockstep))
        return;

      bool usesWorkspace = false;
      stage.walk([&](BufferOp op) {
        usesWorkspace |= cast<MemoryAttr>(op.getType().getMemorySpace()).getOffset().has_value();
      });
      insertBarriers(*stage.getBody(), scopeOf(stage), usesWorkspace);
      // Scans come first, and what follows may read their totals.
      for (auto scan : stage.getOps<row::ScanOp>()) {
        if (Operation *next = scan->getNextNode(); next && !isa<row::ScanOp>(next)) {
          OpBuilder b(next);
          BarrierOp::create(b, scan.getLoc(), scopeOf(stage), true);
        }
      }
      DenseSet<Value> used;
      stage.walk([&](ReduceOp op) {
        if (op.getVia())
          op.setReused(!used.insert(op.getVia()).second || isa<row::RepeatOp>(op->getParentOp()));
      });
    });
  }
};

} // namespace
} // namespace kgen::plan
