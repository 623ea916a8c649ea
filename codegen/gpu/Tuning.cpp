#include "codegen/gpu/Tuning.h"

#include "codegen/Sizing.h"
#include "dialects/plan/Transforms/Layouts.h"

using namespace mlir;

namespace kgen::codegen {

Traits::Traits(plan::ScheduleOp draft)
    : target(plan::targetOf(draft)),
      vector(plan::naturalVector(draft.getParentOp().getDeclarations(), target)) {
  draft.walk([&](plan::GemmOp op) { add(op); });
  draft.walk([&](plan::StageOp op) { add(op); });
  isOneLaunch = llvm::hasSingleElement(*draft.getBody());
  canFuse = !gemm && !plan::spansTokens(draft) && !isOneLaunch;
  draft.walk([&](row::ScanOp) { scans = true; });
  DenseSet<row::TensorAttr> moved;
  draft.walk([&](Operation *op) {
    auto tensor = op->getAttrOfType<row::TensorAttr>("tensor");
    if (!tensor || tensor.getExtent() != row::Extent::PerToken ||
        tensor.getRole() == row::Role::Workspace ||
        tensor.getElementCount() <= target.getNarrowLimit())
      return;
    if (isa<plan::GemmOp>(op->getParentOp()))
      moved.insert(tensor);
    else
      rereadsOperand |= moved.contains(tensor);
  });
}

void Traits::add(plan::GemmOp op) {
  computesOperand |= !llvm::hasSingleElement(op.getOps<row::StoreOp>());
  hasSecondGemm = std::exchange(gemm, true);
  if (hasSecondGemm)
    return;
  plan::SplitAttr split = op.getContraction().getSplitAttr();
  outputTiles = op.getContraction().getPacking().getRadix(plan::Field::Tile);
  termsApart =
      op.getContraction().getPacking().getRadix(plan::Field::Instruction, plan::Coordinate::Term);
  slices = split.getSlices();
  weightWords = outputTiles * target.getMatrix().getRows() * split.getBands() * split.getChunk() /
                (2 * target.getSubgroup());
}

void Traits::add(plan::StageOp op) {
  plan::Workload work(op);
  hasPieces |= op.getPieces() > 1;
  canRepeat |= codegen::canRepeat(op, work);
  stopsShort |= work.stopsShort;
  reduces |= work.largestCollective > 0;
  if (isWide(work, target)) {
    bool isCollective = work.largestCollective > target.getNarrowLimit() || work.updatesInPlace;
    (isCollective ? collectiveSweep : sharedSweep) =
        std::max({collectiveSweep, sharedSweep,
                  work.usual(std::max(work.largestCollective, work.longestStoredRow))});
  } else if (op.getPieces() == 1) {
    narrow = std::max({narrow, work.largest(), work.largestSerial});
    selects |= work.selects;
  }
}

void chooseTiles(Settings &settings, int64_t tokens, const Traits &traits,
                 const GemmLimits &limits) {
  int64_t tileTokens = traits.target.getMatrix().getTokens();
  auto fillsDevice = [&](int64_t tokenTiles, int64_t outputTiles) {
    int64_t tile = tokenTiles * tileTokens;
    int64_t groups = llvm::divideCeilSigned(tokens, tile) * traits.slices *
                     llvm::divideCeilSigned(traits.outputTiles, outputTiles);
    return tile <= std::max(tokens, tileTokens) &&
           5 * groups >= 4 * traits.target.getComputeUnits();
  };
  int64_t mostOutputs =
      traits.computesOperand ? limits.mostBesideWork : limits.mostTiles / traits.termsApart;
  if (traits.outputTiles <= mostOutputs && fillsDevice(1, mostOutputs))
    settings.outputs = mostOutputs;
  while (settings.tokens * tileTokens < limits.mostTokens / (traits.computesOperand ? 2 : 1) &&
         fillsDevice(2 * settings.tokens, settings.outputs))
    settings.tokens *= 2;
  while (2 * settings.outputs <= mostOutputs && fillsDevice(settings.tokens, 4 * settings.outputs))
    settings.outputs *= 2;
}

} // namespace kgen::codegen
