#include "dialects/plan/Transforms/Passes.h"
#include "dialects/row/Transforms/Graph.h"

using namespace mlir;

namespace kgen::plan {
#define GEN_PASS_DEF_PACKWEIGHTS
#include "dialects/plan/Transforms/Passes.h.inc"

namespace {

/// Moves the ops that compute the contraction's weights into `pack`, if they read its weight.
void extractWeights(ContractionOp op, PackOp pack) {
  Value weights = op.getWeights();
  auto cone = row::coneOf(weights).takeVector();
  if (llvm::none_of(cone, [&](Operation *each) {
        auto load = dyn_cast<row::LoadOp>(each);
        return load && load.getTensor() == pack.getWeight();
      }))
    return;
  llvm::sort(cone, [](Operation *x, Operation *y) { return x->isBeforeInBlock(y); });
  int64_t offset = pack.getBytes();
  auto b = ImplicitLocOpBuilder::atBlockEnd(op.getLoc(), pack.getBody());
  IRMapping clones;
  for (Operation *each : cone)
    b.clone(*each, clones);
  PackedStoreOp::create(b, clones.lookup(weights), offset);

  b.setInsertionPoint(op);
  op.getWeightsMutable().set(PackedLoadOp::create(b, weights.getType(), pack.getWeight(), offset));
  for (Operation *each : llvm::reverse(cone))
    if (each->use_empty())
      each->erase();
}

void addPack(KernelOp kernel, row::TensorAttr weight) {
  auto b = ImplicitLocOpBuilder::atBlockEnd(kernel.getLoc(), kernel.getBody());
  auto pack = PackOp::create(b);
  pack.setWeightAttr(weight);
  bool isRead = false;
  for (auto schedule : kernel.getOps<ScheduleOp>()) {
    schedule.walk([&](ContractionOp op) { extractWeights(op, pack); });
    schedule.walk([&](row::LoadOp load) { isRead |= load.getTensor() == weight; });
  }
  if (!isRead && !pack.getBody()->empty())
    return;
  b.setInsertionPointToEnd(pack.getBody());
  Value copy = row::LoadOp::create(b, weight.getValueType(), weight);
  PackedStoreOp::create(b, copy, pack.getBytes());
}

struct PackWeights : impl::PackWeightsBase<PackWeights> {
  using Base::Base;

  void runOnOperation() override {
    getOperation().walk([](KernelOp kernel) {
      for (row::TensorAttr tensor : kernel.getDeclarations())
        if (tensor.getRole() == row::Role::Weight)
          addPack(kernel, tensor);
    });
  }
};

} // namespace
} // namespace kgen::plan
