#include "codegen/gpu/Tuning.h"

#include "codegen/Sizing.h"
#include "dialects/plan/Transforms/Layouts.h"

using namespace mlir;

namespace kgen::codegen {

Traits::Traits(plan::ScheduleOp draft, size_t gemmNumber)
    : target(plan::targetOf(draft)),
      vector(plan::naturalVector(draft.getParentOp().getDeclarations(), target)) {
  std::vector<plan::GemmOp> gemms = plan::gemmsOf(draft);
  gemm = !gemms.empty();
  hasSecondGemm = gemms.size() > 1;
  hasManyOutputs = llvm::any_of(
      gemms, [](plan::GemmOp op) { return op.getContraction().getOutputs() > fewOutputs; });
  if (gemm)
    add(gemms[gemmNumber]);
  draft.walk([&](plan::StageOp op) { add(op); });
  isOneLaunch = llvm::hasSingleElement(*draft.getBody());
  canFuse = !gemm && !plan::spansTokens(draft) && !isOneLaunch;
  draft.walk([&](row::ScanOp) { scans = true; });

  for (row::TensorAttr tensor : draft.getParentOp().getDeclarations())
    if (row::formOf(tensor).leadingAxes() > 0)
      tokenBytes += tensor.getElementCount() * row::byteWidth(tensor.getStorage());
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
  computesOperand = !llvm::hasSingleElement(op.getOps<row::StoreOp>());
  plan::SplitAttr split = op.getContraction().getSplitAttr();
  outputTiles = op.getContraction().getPacking().getRadix(plan::Field::Tile);
  termsApart =
      op.getContraction().getPacking().getRadix(plan::Field::Instruction, plan::Coordinate::Term);
  outputs = op.getContraction().getOutputs();
  slices = split.getSlices();
  chunks = split.getChunks();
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

bool fillsDevice(const Traits &traits, int64_t tokens, int64_t groupTokens, int64_t outputTiles,
                 int64_t unitGroups) {
  int64_t groups = llvm::divideCeilSigned(tokens, groupTokens) * traits.slices *
                   llvm::divideCeilSigned(traits.outputTiles, outputTiles);
  return groupTokens <= std::max(tokens, traits.target.getMatrix().getTokens()) &&
         5 * groups >= 4 * unitGroups * traits.target.getComputeUnits();
}

void chooseTiles(Settings &settings, int64_t tokens, const Traits &traits,
                 const GemmLimits &limits) {
  int64_t tileTokens = traits.target.getMatrix().getTokens();
  constexpr int64_t fullChunks = 8;
  auto fills = [&](int64_t tokenTiles, int64_t outputTiles) {
    // A group has a subgroup for each chunk, so a short sum needs more groups.
    return fillsDevice(traits, tokens, tokenTiles * tileTokens, outputTiles,
                       std::max<int64_t>(fullChunks / traits.chunks, 1));
  };
  int64_t mostOutputs =
      traits.computesOperand ? limits.mostBesideWork : limits.mostTiles / traits.termsApart;
  if (traits.outputTiles <= mostOutputs && fills(1, mostOutputs))
    settings.outputs = mostOutputs;
  while (settings.tokens * tileTokens < limits.mostTokens / (traits.computesOperand ? 2 : 1) &&
         fills(2 * settings.tokens, settings.outputs))
    settings.tokens *= 2;
  while (2 * settings.outputs <= mostOutputs && fills(settings.tokens, 4 * settings.outputs))
    settings.outputs *= 2;
}

} // namespace kgen::codegen
