#include "dialects/plan/IR/Cluster.h"

using namespace mlir;

namespace kgen::plan {
namespace {

constexpr int64_t mostStageDepth = 2;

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
  return {tensor, false, static_cast<int64_t>(gemm.getDepth()), groups, hasBands ? size / bandLength : 1,
          hasBands ? columns : size};
}

SmallVector<Ring> ClusterShape::rings() const {
  auto all = llvm::map_to_vector(tensorsIn(gemm.getStagedAttr()),
                                 [&](row::TensorAttr tensor) { return gemmRingOf(tensor); });
  SmallVector<row::TensorAttr> restaged = tensorsIn(gemm.getRestagedAttr());
  // What the GEMM stores can be fetched only once its sums have come.
  bool waits = llvm::any_of(restaged, [](row::TensorAttr tensor) { return tensor.isWritten(); });
  for (row::TensorAttr tensor : restaged)
    all.push_back({tensor, true, waits ? 1 : mostStageDepth, 1, 1, tensor.getElementCount()});
  return llvm::to_vector(all);
}

SmallVector<BufferShape> ClusterShape::buffers() const {
  Builder b(gemm.getContext());
  SmallVector<BufferShape> shapes{{b.getF32Type(), 2 * chunks * groups, sums},
                                  {b.getF32Type(), inboxes, groups * slices * sums},
                                  {b.getI64Type(), 1, inboxes + gemm.getDepth() + mostStageDepth}};
  if (int64_t rest = gemm.getOutputTiles() * fragments - gemm.getHeld(); rest > 0)
    shapes.push_back(
        {b.getI32Type(), rest * chunks,
         targetOf(gemm).getSubgroup() * gemm.getContraction().getPacking().getWordsPerLane()});
  for (const Ring &ring : rings())
    shapes.push_back({b.getI32Type(), ring.depth * ring.tokens, ring.bytesOfToken() / 4});
  return shapes;
}

} // namespace kgen::plan
