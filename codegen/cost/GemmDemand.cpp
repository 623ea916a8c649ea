// What a GEMM asks of a device.
#include "codegen/cost/Demand.h"
#include "dialects/plan/Transforms/Workload.h"
#include "dialects/row/Transforms/Graph.h"

#include <cmath>

using namespace mlir;
using kgen::plan::Field;

namespace kgen::codegen {
namespace {

/// Of a lane, in a matrix instruction and the loads that feed it. It only ranks a GEMM among the
/// steps.
constexpr double productsPerInstruction = 8;

double real(int64_t count) { return static_cast<double>(count); }

/// The loop of one subgroup over its share of a slice. `operandBytes` are loaded for one token.
void addMatrixLoop(Demand &demand, plan::GemmOp gemm, double operandBytes) {
  plan::TargetAttr target = plan::targetOf(gemm);
  plan::MatrixAttr matrix = target.getMatrix();
  plan::PackingAttr packing = gemm.getContraction().getPacking();
  plan::SplitAttr split = gemm.getContraction().getSplitAttr();
  double lanes = real(target.getSubgroup()), accessBytes = lanes * real(target.getAccessBytes());
  double rounds = real(gemm.getRounds()), shares = real(split.getSlices() * gemm.getSharing());
  double tokens = real(gemm.getTokenTiles() * matrix.getTokens());
  double chunks = real(split.getChunks()) / real(gemm.getSharing());
  int64_t chunkSteps = split.getChunk() / (matrix.getLanesPerToken() * split.getVector());
  double steps = chunks * real(chunkSteps);
  double weights = real(packing.getBytes() * gemm.getOutputTiles()) /
                   real(packing.getRadix(Field::Tile)) / shares;
  double operand = tokens * operandBytes / shares;
  double sums = tokens * real(gemm.getOutputTiles() * matrix.getRows()) / lanes;

  demand.products = rounds * tokens * real(split.getTerms()) * weights / 2;
  // The sums of a chunk start from zero, beside those of the chunks before.
  demand.sumWords = sums * (chunks > 1 ? 2 : 1);
  demand.instructions += rounds * sums * chunks;
  demand.sumStores = rounds * tokens * real(gemm.getOutputTiles() * packing.getOutputsPerTile()) /
                     lanes / real(gemm.getSharing());
  if (gemm.isTiled()) {
    double columns = real(gemm.getColumns()), rows = real(demand.threads) / lanes / columns;
    demand.weightLoads = weights / rows / accessBytes;
    demand.operandLoads = operand / columns / accessBytes;
    demand.localAccesses =
        (weights + operand) / accessBytes + demand.weightLoads + demand.operandLoads;
    demand.stepWords = demand.turnWords = (weights + operand) / steps / lanes / 4;
    demand.stepWaits = steps / real(gemm.getCopies());
    demand.barriers = 2 * steps / real(gemm.getCopies());
    return;
  }
  plan::UnrollAttr unroll = gemm.getUnrollAttr();
  bool isWrittenOut = chunkSteps <= unroll.getWhole();
  double together = real(isWrittenOut ? chunkSteps : unroll.getBy());
  bool keepsWeights = isWrittenOut && chunks == 1;
  demand.weightLoads = (keepsWeights ? 1 : rounds) * weights / accessBytes;
  demand.operandLoads = rounds * operand / accessBytes;
  demand.stepWords = (weights + operand) / steps / lanes / 4;
  demand.turnWords = together * demand.stepWords;
  if (keepsWeights && rounds > 1)
    demand.stepWords += weights / lanes / 4;
  demand.stepWaits =
      (gemm.getPrefetches() && rounds > 1 ? 1 + (rounds - 1) / 2 : rounds) * steps / together;
  // Rows that are fetched ahead take their loads twice, and are mostly there when they are needed.
  if (gemm.getRowBlocks() && gemm.getPrefetches()) {
    demand.prefetches = demand.operandLoads + (gemm.getWeightsAhead() > 0 ? demand.weightLoads : 0);
    demand.stepWaits = std::sqrt(demand.stepWaits);
  }
  if (gemm.getSharing() > 1) {
    demand.localAccesses = 2 * rounds * sums;
    demand.barriers = 2 * rounds - 1;
  }
}

} // namespace

Demand demandOf(plan::GemmOp gemm) {
  plan::ContractionOp op = gemm.getContraction();
  plan::TargetAttr target = plan::targetOf(gemm);
  Demand demand{.grid = plan::gridOf(gemm), .threads = plan::threadsOf(gemm), .waits = 1};
  auto weights = real(op.getPacking().getBytes());
  demand.hasShortTiles = gemm.getShortTiles().has_value();
  demand.sharedBytes = weights;
  demand.multiplyAdds = real(row::sizeOf(op.getOperand()) * op.getOutputs());
  double operandBytes = 0, partialSums = 0;
  gemm.walk([&](Operation *any) {
    auto tensor = any->getAttrOfType<row::TensorAttr>("tensor");
    if (!tensor || tensor.getExtent() != row::Extent::PerToken)
      return;
    double bytes = bytesOf(tensor, real(tensor.getElementCount()));
    if (!gemm.isInCluster() || tensor.getRole() != row::Role::Workspace)
      demand.addBytes(tensor, bytes, isa<row::LoadOp>(any));
    if (isa<row::LoadOp>(any) || tensor.getRole() != row::Role::Workspace)
      operandBytes += bytes;
    else
      partialSums += real(tensor.getElementCount());
  });
  double tokens = real(demand.grid.tokensPerTile);
  double lanes = real(demand.grid.groupsPerTile * std::max(demand.threads, target.getSubgroup()));
  demand.operations = real(plan::Workload(gemm).operations) - demand.multiplyAdds - 2 * partialSums;
  // A CPU's tiles of tokens find a slice of the weights in their own cache.
  bool isMma = op.getSplitAttr().getMethod() == plan::GemmMethod::Mma && !gemm.isInCluster();
  demand.cachedBytes = isMma ? weights / tokens : 0;
  demand.instructions = demand.operations * tokens / lanes;
  if (op.getSplitAttr().getMethod() == plan::GemmMethod::Dot) // Two for the price of one.
    demand.multiplyAdds /= 2;
  demand.products = demand.multiplyAdds * tokens * real(target.getSubgroup()) / lanes;
  if (!isMma) {
    demand.weightLoads = gemm.isInCluster()
                             ? 0
                             : weights / real(demand.grid.groupsPerTile * target.getSubgroup() *
                                              target.getAccessBytes());
  } else {
    // Each further block of outputs reads the operand again, and computes it again.
    double blocks = real(gemm.getPartCount() / op.getSplitAttr().getSlices());
    demand.cachedBytes += (blocks - 1) * operandBytes;
    // Each term of the operand takes a rounding and a subtraction.
    if (!gemm.getPlainOperand())
      demand.instructions +=
          2 * real(op.getSplitAttr().getTerms() * row::sizeOf(op.getOperand())) * tokens / lanes;
    demand.instructions *= blocks;

    addMatrixLoop(demand, gemm, operandBytes);
  }
  demand.steps.push_back(
      {row::placeOf(op),
       demand.instructions + demand.multiplyAdds * tokens / (lanes * productsPerInstruction)});
  return demand;
}

} // namespace kgen::codegen
