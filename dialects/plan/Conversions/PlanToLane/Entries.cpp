#include "dialects/plan/Conversions/PlanToLane/Entries.h"

#include "dialects/plan/Conversions/PlanToLane/Gemm.h"
#include "dialects/plan/Conversions/PlanToLane/Team.h"

using namespace mlir;
using llvm::divideCeilSigned;

namespace kgen::lane {
namespace {

struct GemmKind {
  decltype(&lowerFmaGemm) lower;
  decltype(&packForFma) pack;
};

GemmKind gemmKindOf(const plan::Machine &machine) {
  if (machine.isGpu())
    return {lowerMatrixGemm, packForMatrix};
  return machine.hasTiles() ? GemmKind{lowerTileGemm, packForTiles}
                            : GemmKind{lowerFmaGemm, packForFma};
}

class LaunchLowering {
public:
  LaunchLowering(Builder &b, const Arguments &arguments, plan::LaunchOp launch)
      : b(b), arguments(arguments), launch(launch) {}

  void run() {
    Value group = GroupOp::create(b, b.getI32Type());
    if (launch.getChainedTokens() > 0)
      runInTurn(group);
    else
      runSideBySide(&launch.getBody()->front(), group);
  }

private:
  Value tilesOf(Value tokens, int64_t tokensPerTile) {
    return b.resize(b.binary<arith::DivUIOp>(b.add(tokens, tokensPerTile - 1), tokensPerTile), 32);
  }

  void lower(Operation *op, const Placement &place) {
    if (auto stage = dyn_cast<plan::StageOp>(op))
      lowerStage(b, arguments, stage, place);
    else
      gemmKindOf(b.machine).lower(b, arguments, cast<plan::GemmOp>(op), place);
  }

  Placement placeOf(Value group, Value tiles, int64_t parts) {
    // A CPU takes every token past one slice of the weights, while that is in its cache.
    if (!b.machine.isGpu() && parts > 1)
      return {b.binary<arith::RemUIOp>(group, tiles),
              b.indexOf(b.binary<arith::DivUIOp>(group, tiles), parts - 1)};
    Value tile = b.binary<arith::DivUIOp>(group, parts);
    // Every other launch goes backwards, and so starts on the rows that the last one left in cache.
    bool isReversed = std::distance(launch->getBlock()->begin(), launch->getIterator()) % 2 == 1;
    if (isReversed && b.machine.isGpu())
      tile = b.sub(b.sub(tiles, 1), tile);
    return {tile, b.indexOf(b.binary<arith::RemUIOp>(group, parts), parts - 1)};
  }

  void runSideBySide(Operation *op, Value group) {
    plan::Grid grid = plan::gridOf(op, b.machine);
    Value tiles = tilesOf(arguments.tokens(), grid.tokensPerTile);
    Value groups = b.mul(tiles, grid.groupsPerTile);
    b.branch(
        op->getNextNode() ? b.lt(group, groups) : nullptr,
        [&] {
          bool clamps = b.machine.hoistsLoads && (op->getPrevNode() || op->getNextNode());
          Value own = clamps ? b.min(b.max(group, 0), b.sub(groups, 1)) : group;
          lower(op, placeOf(own, tiles, grid.groupsPerTile));
        },
        [&] { runSideBySide(op->getNextNode(), b.sub(group, groups)); });
  }

  void runInTurn(Value group) {
    Value first = b.mul(b.resize(group, 64), launch.getChainedTokens());
    Value end = b.min(b.add(first, launch.getChainedTokens()), arguments.tokens());
    for (Operation &op : *launch.getBody()) {
      plan::Grid grid = plan::gridOf(&op, b.machine);
      b.loop(grid.groupsPerTile, {}, [&](const Index &part) {
        b.loopBetween(tilesOf(first, grid.tokensPerTile), tilesOf(end, grid.tokensPerTile),
                      [&](Value tile) { lower(&op, {tile, part}); });
      });
    }
  }

  Builder &b;
  const Arguments &arguments;
  plan::LaunchOp launch;
};

void finish(Builder &b, int64_t threads) {
  b.flushStores();
  func::ReturnOp::create(b);
  b.function->setAttr(threadsAttribute, b.getI64IntegerAttr(threads));
}

} // namespace

func::FuncOp lowerLaunch(ModuleOp module, StringRef name, row::KernelOp kernel,
                         plan::LaunchOp launch, const plan::Machine &machine, bool isAligned) {
  plan::ScheduleOp schedule = launch.getParentOp();
  Arguments::Layout layout{kernel.getDeclarations(),
                           {},
                           schedule.getWorkspaceOffsets(),
                           schedule.getWorkspaceBytes(),
                           isAligned};
  for (row::TensorAttr tensor : layout.tensors)
    if (tensor.getRole() == row::Role::Weight)
      layout.packedCopyOffsets[tensor] = plan::PackedLayout(kernel, tensor, machine).copyOffset;
  auto atEnd = OpBuilder::atBlockEnd(module.getBody());
  Builder b(Arguments::declareEntry(atEnd, name, layout, machine), machine);
  LaunchLowering(b, Arguments(b, layout, 1), launch).run();
  finish(b, launch.getThreads());
  if (auto gemm = dyn_cast<plan::GemmOp>(launch.getBody()->front()); gemm && gemm.getAhead() > 0)
    b.function->setAttr(pipelinedAttribute, b.getUnitAttr());
  if (launch.getRegisters() > 0 && isAligned)
    b.function->setAttr(registersAttribute, launch.getRegistersAttr());
  return b.function;
}

PackEntry lowerPack(ModuleOp module, StringRef name, row::KernelOp kernel, row::TensorAttr weight,
                    const plan::Machine &machine) {
  auto atEnd = OpBuilder::atBlockEnd(module.getBody());
  Builder b(Arguments::declarePack(atEnd, name, weight, machine), machine);
  Arguments::Layout layout{{weight}, {}, nullptr, 0, false};
  Arguments arguments(b, layout, 0);
  row::IntegerRanges ranges(kernel);
  Value packed = b.function.getArgument(1);

  PackEntry entry{b.function, 1, machine.subgroup};
  if (machine.isGpu())
    entry = {b.function, std::min<int64_t>(divideCeilSigned(weight.getElementCount(), 1024), 1024),
             128};
  Index group = b.indexOf(GroupOp::create(b, b.getI32Type()), entry.groups - 1);
  auto forEachUnit = [&](int64_t units, function_ref<void(Evaluator &, const Clamped &)> body) {
    Evaluator e(b, arguments, ranges, b.i64(0));
    Index taker = group * entry.threads + b.threadField(1, entry.threads);
    Deal{units, taker, entry.groups * entry.threads}.forEach(
        b, {}, [&](const Clamped &unit) { body(e, unit); });
  };
  plan::PackedLayout parts(kernel, weight, machine);
  for (plan::ContractionOp op : parts.contractions) {
    Array fragments = fragmentsAt(b, packed, op);
    forEachUnit(fragments.size / (machine.isGpu() ? 4 : 1), [&](Evaluator &e, const Clamped &unit) {
      gemmKindOf(machine).pack(e, op, fragments, unit);
    });
  }
  if (parts.bytes > parts.copyOffset) {
    Array copy{advance(b, packed, b.i64(parts.copyOffset), 1, weight.getStorage()),
               weight.getStorage(), weight.getElementCount()};
    forEachUnit(copy.size, [&](Evaluator &e, const Clamped &unit) {
      copy.write(b, unit.index, e.arrayOf(weight).read(b, unit.index), unit.isValid);
    });
  }
  finish(b, entry.threads);
  return entry;
}

} // namespace kgen::lane
