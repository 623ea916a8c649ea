#include "dialects/plan/IR/Cluster.h"

using namespace mlir;

namespace kgen::plan {
namespace {

SmallVector<row::TensorAttr> tensorsIn(ArrayAttr list) {
  return list ? llvm::to_vector(list.getAsRange<row::TensorAttr>())
              : SmallVector<row::TensorAttr>();
}

} // namespace

ClusterShape::ClusterShape(GemmOp gemm) : gemm(gemm) {
  ContractionOp op = gemm.getContraction();
  SplitAttr split = op.getSplitAttr();
  MatrixAttr matrix = targetOf(gemm).getMatrix();
  groups = matrix.getTokens();
  slices = split.getSlices() / groups;
  chunks = slices * split.getChunks();
  sums = row::shapeOf(op).back();
  fragments = split.getChunk() / (matrix.getLanesPerToken() * split.getVector()) *
              split.getBands() * op.getPacking().getRadix(Field::Instruction);
  bandLength = op.getBandLength();
  columns = chunks * split.getChunk();
  isEven = columns * groups == bandLength && slices * groups == split.getSlices() && sums % 4 == 0;
}

Ring ClusterShape::gemmRingOf(row::TensorAttr tensor) const {
  int64_t size = tensor.getElementCount();
  bool hasBands = size % bandLength == 0;
  return {tensor,
          false,
          static_cast<int64_t>(gemm.getDepth()),
          groups,
          hasBands ? size / bandLength : 1,
          hasBands ? columns : size};
}

SmallVector<Ring> ClusterShape::rings() const {
  SmallVector<Ring> all;
  for (row::TensorAttr tensor : tensorsIn(gemm.getStagedAttr()))
    all.push_back(gemmRingOf(tensor));
  for (row::TensorAttr tensor : tensorsIn(gemm.getRestagedAttr()))
    all.push_back(stageRingOf(tensor));
  return all;
}

SmallVector<BufferShape> ClusterShape::buffers() const {
  Builder b(gemm.getContext());
  SmallVector<BufferShape> shapes{{b.getF32Type(), 2 * chunks * groups, sums},
                                  {b.getF32Type(), inboxes, groups * slices * sums},
                                  {b.getI64Type(), 1, inboxes + gemm.getDepth() + lag}};
  if (int64_t rest = gemm.getOutputTiles() * fragments - gemm.getHeld(); rest > 0)
    shapes.push_back(
        {b.getI32Type(), rest * chunks,
         targetOf(gemm).getSubgroup() * gemm.getContraction().getPacking().getWordsPerLane()});
  for (const Ring &ring : rings())
    shapes.push_back({b.getI32Type(), ring.depth * ring.tokens, ring.bytesOfToken() / 4});
  return shapes;
}

} // namespace kgen::plan
