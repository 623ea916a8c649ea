#include "codegen/gpu/Fusion.h"

#include "codegen/Sizing.h"
#include "dialects/row/Transforms/Graph.h"

#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;

namespace kgen::codegen {
namespace {

/// Makes whatever reads the value as it is stored load it.
void readBack(row::StoreOp store) {
  row::TensorAttr tensor = store.getTensor();
  Value value = store.getValue();
  auto b = OpBuilder::atBlockBegin(store->getBlock());
  Value loaded = row::LoadOp::create(b, store.getLoc(), value.getType(), tensor);
  store.erase();
  if (tensor.getStorage() == row::Storage::F32)
    return value.replaceAllUsesWith(loaded);
  for (Operation *user : value.getUsers())
    if (auto round = dyn_cast<row::RoundOp>(user);
        round && round.getStorage() == tensor.getStorage())
      round.replaceAllUsesWith(loaded);
}

void storeFirst(plan::GemmOp gemm) {
  auto isOutput = [](row::StoreOp store) { return store.getTensor().getRole() == row::Role::Out; };
  auto stores = llvm::filter_to_vector(gemm.getOps<row::StoreOp>(), isOutput);
  if (stores.empty())
    return;
  ImplicitLocOpBuilder b(gemm.getLoc(), gemm.getParentOp());
  b.setInsertionPointToStart(plan::LaunchOp::create(b).getBody());
  b.setInsertionPointToStart(plan::StageOp::create(b).getBody());
  auto needed = row::coneOf(
      llvm::map_to_vector(stores, [](row::StoreOp store) -> Value { return store.getValue(); }));
  needed.insert_range(stores);
  IRMapping clones;
  for (Operation &op : *gemm.getBody())
    if (needed.contains(&op))
      b.clone(op, clones);

  llvm::for_each(stores, readBack);
  IRRewriter rewriter(gemm.getContext());
  (void)runRegionDCE(rewriter, gemm->getRegions());
}

void fitToGroup(plan::StageOp stage, int64_t threads, int64_t tokens) {
  plan::TargetAttr target = plan::targetOf(stage);
  stage.setParts(1);
  if (stage.getLanes() > target.getSubgroup()) // Its barriers need every thread.
    stage.setLanes(std::max(stage.getLanes(), threads / tokens));
  if (stage.getPieces() > 1)
    return stage.setTogether(threads / stage.getLanes());
  stage.setLanes(std::max(stage.getLanes(), target.getSubgroup() / tokens));
  if (stage.getLanes() <= target.getSubgroup() && stage.getLanes() * tokens < threads)
    stage.setThreads(stage.getLanes() * tokens);
}

void fitToGroup(plan::GemmOp gemm, int64_t threads) {
  int64_t wanted = llvm::PowerOf2Ceil(gemm.getPartCount()) * plan::targetOf(gemm).getSubgroup();
  gemm.setSpreadsParts(true);
  gemm.setThreads(wanted < threads ? wanted : 0);
}

} // namespace

void storeOperandsFirst(plan::ScheduleOp schedule) { schedule.walk(storeFirst); }

bool canDropWorkspace(plan::ScheduleOp draft) {
  SmallVector<row::TensorAttr> tensors = plan::workspaceTensorsOf(draft);
  return !tensors.empty() && plan::gemmsOf(draft).empty() && !plan::spansTokens(draft) &&
         llvm::all_of(tensors, [](row::TensorAttr each) { return each.isPlain(); }) &&
         plan::bytesOf(tensors) <= plan::targetOf(draft).getLocalBytes() * 3 / 4;
}

void fuseOnUnits(plan::ScheduleOp schedule, int64_t tokens, int64_t threads) {
  if (tokens == 1 && canDropWorkspace(schedule)) {
    schedule.removeWorkspaceAttr();
    schedule.setWorkspaceBytes(0);
  }
  int64_t registers = 0;
  for (auto launch : schedule.getOps<plan::LaunchOp>()) {
    registers = std::max(registers, launch.getRegisters());
    // A narrow stage keeps few threads, and the others would wait for them in a wide one.
    Block &parts = *launch.getBody();
    if (&parts.front() != &parts.back())
      parts.front().moveAfter(&parts.back());
    for (Operation &part : parts) {
      bool waits = launch->getPrevNode() && !part.getPrevNode();
      TypeSwitch<Operation *>(&part).Case<plan::StageOp, plan::GemmOp>([&](auto op) {
        op.setWaits(waits);
        op.setOrder(plan::Order::Forward);
      });
      if (auto stage = dyn_cast<plan::StageOp>(part))
        fitToGroup(stage, threads, tokens);
      else
        fitToGroup(cast<plan::GemmOp>(part), threads);
    }
  }
  plan::LaunchOp fused = fuseLaunches(schedule, tokens);
  fused.setThreads(threads);
  fused.setRegisters(registers);
}

} // namespace kgen::codegen
