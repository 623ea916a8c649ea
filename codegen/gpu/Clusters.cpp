#include "codegen/gpu/Clusters.h"

#include "codegen/Sizing.h"
#include "codegen/gpu/Tuning.h"
#include "dialects/plan/IR/Cluster.h"

using namespace mlir;
using kgen::plan::ClusterShape;

namespace kgen::codegen {
namespace {

constexpr int64_t leastDepth = 2;

plan::GemmOp gemmOf(plan::ScheduleOp schedule) {
  auto launches = llvm::to_vector(schedule.getOps<plan::LaunchOp>());
  return launches.size() == 2 ? dyn_cast<plan::GemmOp>(launches[0].getBody()->front()) : nullptr;
}

/// The inputs of which a group reads its own columns, or which are short.
SmallVector<Attribute> copyableTensors(plan::GemmOp gemm, const ClusterShape &shape) {
  constexpr int64_t mostWholeBytes = 256;
  llvm::SetVector<Attribute, SmallVector<Attribute>> tensors;
  for (auto load : gemm.getOps<row::LoadOp>()) {
    row::TensorAttr tensor = load.getTensor();
    int64_t bytes = shape.windowOf(tensor).width * row::byteWidth(tensor.getStorage());
    if (tensor.getExtent() == row::Extent::PerToken && !tensor.isWritten() && bytes % 16 == 0 &&
        (tensor.getElementCount() % shape.bandLength == 0 || bytes <= mostWholeBytes))
      tensors.insert(tensor);
  }
  return tensors.takeVector();
}

/// A quarter of a subgroup reads the runs of two tokens at once, and those must not share banks.
int64_t pitchOf(plan::GemmOp gemm, size_t buffer, int64_t columns) {
  constexpr int64_t banks = 32;
  SmallVector<row::TensorAttr> staged = plan::stagedTensorsOf(gemm);
  size_t firstRing = ClusterShape(gemm).buffersOf(gemm).size() - staged.size();
  if (buffer < firstRing)
    return columns;
  int64_t run = gemm.getContraction().getSplitAttr().getVector() *
                row::byteWidth(staged[buffer - firstRing].getStorage());
  if (columns < banks)
    return columns;
  return llvm::alignTo(columns, banks) + (run > 16 ? 4 : 16);
}

/// Gives the GEMM as much of `depth` as fits in local memory. False if too little does.
bool size(plan::GemmOp gemm, int64_t depth, int64_t heldWords) {
  ClusterShape shape(gemm);
  plan::TargetAttr target = plan::targetOf(gemm);
  plan::PackingAttr packing = gemm.getContraction().getPacking();
  if (!shape.isEven || shape.chunks * target.getSubgroup() > target.getLargestGroup())
    return false;
  gemm.setOutputTiles(packing.getRadix(plan::Field::Tile));
  gemm.setHeld(
      std::min(gemm.getOutputTiles() * shape.fragments, heldWords / packing.getWordsPerLane()));
  gemm.setStagedAttr(ArrayAttr::get(gemm.getContext(), copyableTensors(gemm, shape)));
  gemm.setUnrollAttr(plan::UnrollAttr::get(gemm.getContext(), shape.fragments, 1));
  gemm.setSideUnrollAttr(plan::UnrollAttr::get(gemm.getContext(), 4, 1));
  for (; depth >= leastDepth; --depth) {
    gemm.setDepth(depth);
    int64_t bytes = 0;
    for (auto [number, buffer] : llvm::enumerate(shape.buffersOf(gemm)))
      bytes += buffer.rows * pitchOf(gemm, number, buffer.columns) *
               buffer.element.getIntOrFloatBitWidth() / 8;
    if (bytes <= target.getUnitBytes())
      return true;
  }
  return false;
}

/// The other half of a lane's registers are for its rows and its sums.
int64_t mostHeldWords(plan::TargetAttr target) { return target.getRegisters() / 2; }

} // namespace

bool suitsClusters(plan::ScheduleOp draft) {
  plan::TargetAttr target = plan::targetOf(draft);
  plan::GemmOp gemm = gemmOf(draft);
  if (target.getUnitBytes() == 0 || !gemm || !Traits(draft).rereadsOperand)
    return false;
  Operation &last = cast<plan::LaunchOp>(draft.getBody()->back()).getBody()->back();
  if (!isa<plan::StageOp>(last) || !isWide(plan::Workload(&last), target))
    return false;
  auto trial = cast<plan::GemmOp>(OpBuilder(gemm).clone(*gemm));
  bool fits = size(trial, leastDepth, mostHeldWords(target));
  trial.erase();
  return fits;
}

void fuseOnClusters(plan::ScheduleOp schedule, const Settings &settings) {
  plan::TargetAttr target = plan::targetOf(schedule);
  plan::GemmOp gemm = gemmOf(schedule);
  // Registers take more of the weights than was asked, if local memory cannot hold the rest.
  int64_t heldWords = std::min(settings.registers / 2, mostHeldWords(target));
  while (!size(gemm, settings.clusterDepth, heldWords))
    ++heldWords;

  plan::LaunchOp launch = gemm.getParentOp();
  int64_t groups = ClusterShape(gemm).groups;
  launch.setThreads(target.getLargestGroup());
  launch.setFusedTokens(groups);
  // A cluster's units must be neighbours, which leaves some over. The runtime asks how many fit.
  launch.setClusters(target.getComputeUnits() / groups - 1);
  launch.setRegisters(settings.stageRegisters);
  schedule.setTokenMultiple(groups);
  addBuffers(gemm, [&](size_t number, int64_t columns) { return pitchOf(gemm, number, columns); });

  auto last = cast<plan::LaunchOp>(launch->getNextNode());
  auto stage = cast<plan::StageOp>(last.getBody()->back());
  stage->moveAfter(gemm);
  stage.setLanes(launch.getThreads());
  stage.setParts(1);
  stage.setOrder(plan::Order::Forward);
  last.setThreads(settings.group);
  if (last.getBody()->empty())
    last.erase();
}

} // namespace kgen::codegen
