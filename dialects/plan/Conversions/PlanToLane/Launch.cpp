// Gives each group its stage or GEMM, and its tokens.
#include "dialects/plan/Conversions/PlanToLane/Launch.h"

#include "dialects/plan/Conversions/PlanToLane/Gemm.h"
#include "dialects/plan/Conversions/PlanToLane/Stage.h"

using namespace mlir;

namespace kgen::lane {
namespace {

class LaunchLowering {
public:
  LaunchLowering(Builder &b, plan::LaunchOp launch)
      : b(b), arguments(b, launch.getParentOp()), launch(launch) {}

  void run() {
    Value group = GroupOp::create(b, b.getI32Type());
    if (launch.getFusedTokens() > 0)
      runInTurn(group);
    else
      runSideBySide(&launch.getBody()->front(), group);
  }

private:
  Value tilesOf(Value tokens, int64_t tokensPerTile) {
    return b.resize(b.binary<arith::DivUIOp>(b.add(tokens, tokensPerTile - 1), tokensPerTile), 32);
  }

  void lower(Operation *op, const GroupPlace &place) {
    if (auto stage = dyn_cast<plan::StageOp>(op))
      return lowerStage(b, arguments, stage, place);
    auto gemm = cast<plan::GemmOp>(op);
    switch (gemm.getContraction().getSplitAttr().getMethod()) {
    case plan::GemmMethod::Fma:
    case plan::GemmMethod::Dot:
      return lowerFmaGemm(b, arguments, gemm, place);
    case plan::GemmMethod::Mma:
      return (gemm.isTiled() ? lowerTiledGemm : lowerMmaGemm)(b, arguments, gemm, place);
    case plan::GemmMethod::Amx:
      return lowerAmxGemm(b, arguments, gemm, place);
    }
  }

  GroupPlace placeOf(Value group, Value tiles, plan::Grid grid) {
    int64_t parts = grid.groupsPerTile;
    if (grid.order == plan::Order::Across)
      return {b.binary<arith::RemUIOp>(group, tiles),
              b.indexOf(b.binary<arith::DivUIOp>(group, tiles), parts - 1)};
    Value tile = b.binary<arith::DivUIOp>(group, parts);
    if (grid.order == plan::Order::Backward)
      tile = b.sub(b.sub(tiles, 1), tile);
    return {tile, b.indexOf(b.binary<arith::RemUIOp>(group, parts), parts - 1)};
  }

  void runSideBySide(Operation *op, Value group) {
    plan::Grid grid = plan::gridOf(op);
    Value tiles =
        grid.tokensPerTile == 0 ? b.i32(1) : tilesOf(arguments.tokens(), grid.tokensPerTile);
    Value groups = b.mul(tiles, grid.groupsPerTile);
    b.branch(
        op->getNextNode() ? b.lt(group, groups) : nullptr,
        [&] {
          bool clamps =
              b.has(Feature::SpeculativeLoads) && (op->getPrevNode() || op->getNextNode());
          Value own = clamps ? b.min(b.max(group, 0), b.sub(groups, 1)) : group;
          if (auto stage = dyn_cast<plan::StageOp>(op); stage && stage.getFills())
            return fill(stage, own, grid.groupsPerTile);
          lower(op, placeOf(own, tiles, grid));
        },
        [&] { runSideBySide(op->getNextNode(), b.sub(group, groups)); });
  }

  /// The groups take the table's tiles of rows in turn.
  void fill(plan::StageOp stage, Value group, int64_t groups) {
    Value first = b.resize(group, 64);
    Value left = b.max(b.sub(arguments.rowsOf(stage), b.mul(first, stage.getTokens())), 0);
    b.loopBetween(b.i32(0), tilesOf(left, groups * stage.getTokens()), [&](Value turn) {
      lower(stage, {b.add(b.mul(b.resize(turn, 64), groups), first), 0});
    });
  }

  void placeWorkspaceLocally() {
    for (row::TensorAttr tensor : plan::workspaceTensorsOf(launch)) {
      row::Storage storage = tensor.getStorage();
      int64_t room = plan::bytesOf(tensor) / row::byteWidth(storage);
      arguments.replace(tensor,
                        {b.scratch(storedType(b.getContext(), storage), room, tensor.getName()),
                         storage, tensor.getElementCount(), b.target.getAccessBytes()});
    }
  }

  void runInTurn(Value group) {
    if (plan::keepsWorkspaceLocal(launch))
      placeWorkspaceLocally();
    for (Operation &op : *launch.getBody()) {
      if (TypeSwitch<Operation *, bool>(&op).Case<plan::StageOp, plan::GemmOp>(
              [](auto part) { return part.getWaits(); }))
        b.barrier(plan::Scope::Group, true);
      int64_t width = b.subgroup();
      Clamped taker = b.clamp(b.threadField(width, launch.getThreads() / width),
                              llvm::divideCeilSigned(plan::threadsOf(&op), width));
      b.branch(taker.isValid, [&] { runTiles(&op, group); });
    }
  }

  /// Those of the fused group's tokens.
  void runTiles(Operation *op, Value group) {
    plan::Grid grid = plan::gridOf(op);
    bool isOneTile = grid.tokensPerTile == launch.getFusedTokens();
    bool reusesBuffers =
        (!isOneTile || grid.groupsPerTile > 1) && !b.has(Feature::Lockstep) && plan::hasBuffers(op);
    Value first = b.mul(b.resize(group, 64), launch.getFusedTokens());
    Value end = b.min(b.add(first, launch.getFusedTokens()), arguments.tokens());
    b.loop(grid.groupsPerTile, {}, [&](const Index &part) {
      auto runTile = [&](Value tile) {
        lower(op, {tile, part});
        if (reusesBuffers)
          b.barrier(plan::threadsOf(op) < launch.getThreads() ? plan::Scope::Subgroup
                                                              : plan::Scope::Group);
      };
      if (isOneTile)
        return runTile(group);
      b.loopBetween(tilesOf(first, grid.tokensPerTile), tilesOf(end, grid.tokensPerTile), runTile);
    });
  }

  Builder &b;
  Arguments arguments;
  plan::LaunchOp launch;
};

} // namespace

void lowerLaunch(Builder &b, plan::LaunchOp op) {
  if (op.getClusters() > 0)
    lowerClusters(b, op);
  else
    LaunchLowering(b, op).run();
}

} // namespace kgen::lane
