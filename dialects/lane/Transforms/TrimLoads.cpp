#include "dialects/lane/Transforms/Passes.h"

using namespace mlir;

namespace kgen::lane {
#define GEN_PASS_DEF_TRIMLOADS
#include "dialects/lane/Transforms/Passes.h.inc"

namespace {

/// Halves a load for as long as one half of it is unused.
void trim(LoadOp op) {
  ResultRange kept = op.getValues();
  while (kept.size() > 1) {
    size_t half = kept.size() / 2;
    if (kept.take_front(half).use_empty())
      kept = kept.take_back(half);
    else if (kept.take_back(half).use_empty())
      kept = kept.take_front(half);
    else
      break;
  }
  if (kept.size() == op.getNumResults())
    return;
  int64_t skipped = kept.front().getResultNumber() * bytesOf(kept.front().getType());
  ImplicitLocOpBuilder b(op.getLoc(), op);
  kept.replaceAllUsesWith(LoadOp::create(b, kept.getTypes(), op.getPointer(), op.getOffset(),
                                         op.getDisplacement() + skipped / op.getScale(),
                                         op.getScale()));
  op.erase();
}

struct TrimLoads : impl::TrimLoadsBase<TrimLoads> {
  using Base::Base;

  void runOnOperation() override { getOperation().walk(trim); }
};

} // namespace
} // namespace kgen::lane
