#include "codegen/gpu/Clusters.h"

#include "codegen/Sizing.h"
#include "codegen/gpu/Tuning.h"
#include "dialects/plan/IR/Cluster.h"

using namespace mlir;
using kgen::plan::ClusterShape;

namespace kgen::codegen {
namespace {

constexpr int64_t leastDepth = 2;
constexpr int64_t shortRowBytes = 256;

/// Null unless the first launch is one GEMM, and the second ends in a stage.
std::pair<plan::GemmOp, plan::StageOp> partsOf(plan::ScheduleOp schedule) {
  auto launches = llvm::to_vector(schedule.getOps<plan::LaunchOp>());
  if (launches.size() != 2 || !llvm::hasSingleElement(*launches[0].getBody()))
    return {};
  return {dyn_cast<plan::GemmOp>(launches[0].getBody()->front()),
          dyn_cast<plan::StageOp>(launches[1].getBody()->back())};
}

ArrayAttr tensorsLoadedBy(Operation *op, function_ref<bool(row::TensorAttr)> isWanted) {
  llvm::SetVector<Attribute> tensors;
  op->walk([&](row::LoadOp load) {
    if (isWanted(load.getTensor()))
      tensors.insert(load.getTensor());
  });
  return ArrayAttr::get(op->getContext(), tensors.getArrayRef());
}

/// The inputs of which a group reads its own columns, or which are short.
ArrayAttr stagedTensors(const ClusterShape &shape) {
  return tensorsLoadedBy(shape.gemm, [&](row::TensorAttr tensor) {
    plan::Ring ring = shape.gemmRingOf(tensor);
    return ring.isCopyable() && (tensor.getElementCount() % shape.bandLength == 0 ||
                                 ring.bytesOfToken() <= shortRowBytes);
  });
}

ArrayAttr restagedTensors(plan::StageOp stage) {
  return tensorsLoadedBy(stage, [](row::TensorAttr tensor) {
    plan::Ring ring = ClusterShape::stageRingOf(tensor);
    return ring.isCopyable() && ring.bytesOfToken() > shortRowBytes;
  });
}

/// A quarter of a subgroup reads the runs of two tokens at once, and those must not share banks.
int64_t pitchOf(const ClusterShape &shape, size_t buffer, int64_t columns) {
  constexpr int64_t banks = 32;
  SmallVector<plan::Ring> rings = shape.rings();
  size_t firstRing = shape.buffers().size() - rings.size();
  if (buffer < firstRing || rings[buffer - firstRing].isForStage || columns < banks)
    return columns;
  int64_t run = shape.gemm.getContraction().getSplitAttr().getVector() *
                row::byteWidth(rings[buffer - firstRing].tensor.getStorage());
  return llvm::alignTo(columns, banks) + (run > 16 ? 4 : 16);
}

/// Gives the GEMM as much of `depth` as fits in local memory. False if too little does.
bool size(const ClusterShape &shape, int64_t depth, int64_t heldWords, ArrayAttr restaged) {
  plan::GemmOp gemm = shape.gemm;
  plan::PackingAttr packing = gemm.getContraction().getPacking();
  gemm.setOutputTiles(packing.getRadix(plan::Field::Tile));
  gemm.setHeld(
      std::min(gemm.getOutputTiles() * shape.fragments, heldWords / packing.getWordsPerLane()));
  gemm.setStagedAttr(stagedTensors(shape));
  gemm.setRestagedAttr(restaged);
  gemm.setUnrollAttr(plan::UnrollAttr::get(gemm.getContext(), shape.fragments, 1));
  gemm.setSideUnrollAttr(plan::UnrollAttr::get(gemm.getContext(), 4, 1));
  for (; depth >= leastDepth; --depth) {
    gemm.setDepth(depth);
    int64_t bytes = 0;
    for (auto [number, buffer] : llvm::enumerate(shape.buffers()))
      bytes += buffer.rows * pitchOf(shape, number, buffer.columns) *
               buffer.element.getIntOrFloatBitWidth() / 8;
    if (bytes <= plan::targetOf(gemm).getUnitBytes())
      return true;
  }
  return false;
}

/// The sum over the slices, if that is all that the stage does with the GEMM's result.
plan::ReduceOp totalIn(plan::StageOp stage, row::TensorAttr result) {
  SmallVector<Operation *> readers;
  for (auto load : stage.getOps<row::LoadOp>())
    if (load.getTensor() == result)
      llvm::append_range(readers, load->getUsers());
  return readers.size() == 1 ? dyn_cast<plan::ReduceOp>(readers.front()) : nullptr;
}

/// Makes `later` load what `first` has added up, so that the slices need not go to memory. The
/// totals take their place there.
void passOnTotals(plan::GemmOp gemm, plan::StageOp first, plan::StageOp later) {
  auto result = cast<row::StoreOp>(*gemm.getContraction()->user_begin()).getTensor();
  plan::ReduceOp known = totalIn(first, result);
  plan::ReduceOp wanted = totalIn(later, result);
  if (!known || !wanted || known->getAttrDictionary() != wanted->getAttrDictionary() ||
      known->getNumOperands() > 1 || wanted->getNumOperands() > 1)
    return;
  ImplicitLocOpBuilder b(wanted.getLoc(), wanted);
  Value total = known->getResult(0);
  auto totals =
      row::TensorAttr::get(b.getContext(), result.getName(), result.getRole(), result.getStorage(),
                           result.getExtent(), b.getDenseI64ArrayAttr(row::shapeOf(total)));
  Operation *slices = wanted->getOperand(0).getDefiningOp();
  wanted->replaceAllUsesWith(row::LoadOp::create(b, total.getType(), totals));
  wanted.erase();
  slices->erase();
  b.setInsertionPointToEnd(first.getBody());
  row::StoreOp::create(b, total.getType(), totals, total);
}

/// The other half of a lane's registers are for its rows and its sums.
int64_t usualHeldWords(plan::TargetAttr target) { return target.getRegisters() / 2; }

} // namespace

bool suitsClusters(plan::ScheduleOp draft) {
  plan::TargetAttr target = plan::targetOf(draft);
  auto [gemm, stage] = partsOf(draft);
  if (target.getUnitBytes() == 0 || plan::spansTokens(draft) || !gemm || !stage ||
      !Traits(draft).rereadsOperand || !isWide(plan::Workload(stage), target))
    return false;
  ClusterShape shape(cast<plan::GemmOp>(OpBuilder(gemm).clone(*gemm)));
  bool fits = shape.isEven && shape.chunks * target.getSubgroup() <= target.getLargestGroup() &&
              size(shape, leastDepth, usualHeldWords(target), nullptr);
  shape.gemm.erase();
  return fits;
}

void fuseOnClusters(plan::ScheduleOp schedule, const Settings &settings) {
  plan::TargetAttr target = plan::targetOf(schedule);
  auto [gemm, stage] = partsOf(schedule);
  ClusterShape shape(gemm);
  // Where local memory is short, registers take more weights, and then the stage loads for itself.
  int64_t asked = std::min(settings.registers / 2, target.getRegisters() * 3 / 4);
  int64_t most = std::max(asked, usualHeldWords(target));
  auto fitsWith = [&](ArrayAttr restaged) {
    return llvm::any_of(llvm::seq_inclusive(asked, most), [&](int64_t words) {
      return size(shape, settings.clusterDepth, words, restaged);
    });
  };
  if (!fitsWith(restagedTensors(stage)))
    fitsWith(nullptr);

  plan::LaunchOp launch = gemm.getParentOp();
  int64_t groups = shape.groups;
  launch.setThreads(target.getLargestGroup());
  launch.setFusedTokens(groups);
  // A cluster's units must be neighbours, which leaves some over. The runtime asks how many fit.
  launch.setClusters(target.getComputeUnits() / groups - 1);
  launch.setRegisters(settings.stageRegisters);
  schedule.setTokenMultiple(groups);
  addBuffers(gemm, [&](size_t number, int64_t columns) { return pitchOf(shape, number, columns); });

  auto last = cast<plan::LaunchOp>(launch->getNextNode());
  stage->moveAfter(gemm);
  stage.setLanes(launch.getThreads());
  stage.setParts(1);
  stage.setOrder(plan::Order::Forward);
  last.setThreads(settings.group);
  if (last.getBody()->empty())
    last.erase();
  else if (auto narrow = dyn_cast<plan::StageOp>(last.getBody()->front());
           narrow && !narrow->getNextNode())
    passOnTotals(gemm, stage, narrow);
}

} // namespace kgen::codegen
