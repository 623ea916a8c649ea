#include "dialects/plan/IR/Cluster.h"

using namespace mlir;

namespace kgen::plan {

ClusterShape::ClusterShape(GemmOp gemm) {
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

SmallVector<BufferShape> ClusterShape::buffersOf(GemmOp gemm) const {
  Builder b(gemm.getContext());
  SmallVector<BufferShape> shapes{{b.getF32Type(), 2 * chunks * groups, sums},
                                  {b.getF32Type(), inboxes, groups * slices * sums},
                                  {b.getI64Type(), 1, inboxes + gemm.getDepth()}};
  if (int64_t rest = gemm.getOutputTiles() * fragments - gemm.getHeld(); rest > 0)
    shapes.push_back(
        {b.getI32Type(), rest * chunks,
         targetOf(gemm).getSubgroup() * gemm.getContraction().getPacking().getWordsPerLane()});
  for (row::TensorAttr tensor : stagedTensorsOf(gemm)) {
    auto [bands, width] = windowOf(tensor);
    shapes.push_back({b.getI32Type(), gemm.getDepth() * groups,
                      bands * width * row::byteWidth(tensor.getStorage()) / 4});
  }
  return shapes;
}

SmallVector<row::TensorAttr> stagedTensorsOf(GemmOp gemm) {
  ArrayAttr staged = gemm.getStagedAttr();
  return staged ? llvm::to_vector(staged.getAsRange<row::TensorAttr>())
                : SmallVector<row::TensorAttr>();
}

} // namespace kgen::plan
