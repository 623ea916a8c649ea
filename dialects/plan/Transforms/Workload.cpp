#include "dialects/plan/Transforms/Workload.h"

using namespace mlir;
using llvm::divideCeilSigned;

namespace kgen::plan {

int64_t unrollLimit(const Machine &machine) {
  if (machine.isReadable())
    return 1;
  return machine.isGpu() ? machine.registers / 2 : 16;
}

bool isCollective(Operation *op) {
  if (auto reduce = dyn_cast<ReduceOp>(op))
    return !reduce.isShort();
  return isa<row::TopKOp, row::BestOp, row::RepeatOp, ContractionOp>(op);
}

bool usesPickLists(Operation *op, const Machine &machine) {
  return !machine.isReadable() && row::kindOf(op->getOperand(0)).isF32() &&
         row::shapeOf(op->getResult(0)).back() <= longestPickList;
}

int64_t costOf(Operation *op) {
  if (auto reduce = dyn_cast<ReduceOp>(op))
    return reduce.getLength();
  auto map = dyn_cast<row::MapOp>(op);
  if (!map)
    return isa<row::RoundOp, row::GatherOp, row::TakeOp, row::LookupOp, row::ConcatOp>(op) ? 2 : 0;
  row::Fn fn = map.getFn();
  if (fn == row::Fn::Sin || fn == row::Fn::Cos)
    return 60;
  bool isSlow = (fn >= row::Fn::Exp && fn <= row::Fn::Erf) || fn == row::Fn::Div ||
                fn == row::Fn::FloorDiv || fn == row::Fn::Mod;
  return isSlow ? 12 : 1;
}

int64_t naturalRun(row::KernelOp kernel, const Machine &machine) {
  if (machine.isReadable())
    return 1;
  bool hasShortElements = llvm::any_of(kernel.getDeclarations(), [](row::TensorAttr tensor) {
    return tensor.getExtent() == row::Extent::PerToken && tensor.getElementCount() >= 64 &&
           row::byteWidth(tensor.getStorage()) < 4;
  });
  return int64_t{machine.isGpu() ? 4 : 1} * (hasShortElements ? 2 : 1);
}

int64_t fitRun(int64_t run, int64_t length, int64_t total, int64_t lanes) {
  while (run > 1 && (length % run != 0 || run * lanes >= 2 * total))
    run /= 2;
  return run;
}

int64_t rowsSweptTogether(ArrayRef<int64_t> shape) {
  if (shape.empty())
    return 1;
  int64_t rows = llvm::product_of(shape.drop_back());
  return rows <= 8 && shape.back() >= 256 ? rows : 1;
}

void Workload::addStore(row::TensorAttr tensor) {
  int64_t size = tensor.getElementCount();
  largestStore = std::max(largestStore, size);
  longestStoredRow = std::max(longestStoredRow, size / rowsSweptTogether(tensor.getShape()));
  updatesInPlace |= tensor.getRole() == row::Role::InOut;
  operations += 2 * size;
}

void Workload::add(Operation *root) {
  root->walk([&](Operation *op) {
    if (op->getNumResults() == 0)
      return;
    int64_t size = row::sizeOf(op->getResult(0));
    operations += size * costOf(op);
    if (isCollective(op)) {
      for (Value input : op->getOperands())
        largestCollective = std::max(largestCollective, row::sizeOf(input));
      if (isa<row::TopKOp, row::BestOp>(op)) {
        selects = true;
        operations += 12 * row::sizeOf(op->getOperand(0));
      }
    } else if (isa<ReduceOp>(op)) {
      largestSerial = std::max(largestSerial, size);
    }
  });
}

FmaTile::FmaTile(ContractionOp op, const Machine &machine) {
  constexpr int64_t vectorsPerBlock = 3;
  auto idleLanes = [&] { return llvm::alignTo(op.getOutputs(), outputs) - op.getOutputs(); };
  outputs = machine.subgroup;
  while (outputs > 1 && 8 * static_cast<int64_t>(idleLanes()) > op.getOutputs())
    outputs /= 2;
  depth = machine.subgroup / outputs;
  int64_t total = divideCeilSigned(op.getOutputs(), outputs);
  blocks = divideCeilSigned(total, vectorsPerBlock);
  vectors = divideCeilSigned(total, blocks);
}

int64_t outputsPerTile(ContractionOp op, const Machine &machine) {
  return machine.tile.rows / op.getSplit().getWeightTerms();
}

int64_t outputTiles(ContractionOp op, const Machine &machine) {
  return divideCeilSigned(op.getOutputs(), outputsPerTile(op, machine));
}

int64_t packedBytes(ContractionOp op, const Machine &machine) {
  if (machine.hasTiles())
    return outputTiles(op, machine) * machine.tile.rows * op.getPaddedDepth() * 2;
  FmaTile tile(op, machine);
  return tile.blocks * tile.vectors * tile.outputs * op.getPaddedDepth() * 4;
}

Grid gridOf(Operation *op, const Machine &machine) {
  int64_t threads = cast<LaunchOp>(op->getParentOp()).getThreads();
  if (auto stage = dyn_cast<StageOp>(op))
    return {threads / stage.getLanes(), stage.getParts()};
  auto gemm = cast<GemmOp>(op);
  ContractionOp contraction = gemm.getContraction();
  int64_t slices = contraction.getSplit().getSlices();
  if (!machine.isGpu())
    return {gemm.getTokenTiles() * (machine.hasTiles() ? machine.tile.tokens : 1), slices};
  int64_t subgroups = threads / machine.subgroup / gemm.getSharing();
  return {gemm.getRounds() * subgroups * gemm.getTokenTiles() * machine.tile.tokens,
          slices * divideCeilSigned(outputTiles(contraction, machine), gemm.getOutputTiles())};
}

} // namespace kgen::plan
