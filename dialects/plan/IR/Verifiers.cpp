// What makes each plan op legal. Plan.td says what each one means.
#include "dialects/plan/IR/Cluster.h"

using namespace mlir;

namespace kgen::plan {
namespace {

using EmitError = function_ref<InFlightDiagnostic()>;

template <class... Children>
LogicalResult expectOnly(Operation *op, StringRef what) {
  for (Operation &child : op->getRegion(0).front())
    if (!isa<Children...>(child))
      return op->emitOpError("holds only ") << what;
  return success();
}

LogicalResult expectRow(Operation *op, Value buffer, int64_t size, Type kind) {
  auto type = cast<MemRefType>(buffer.getType());
  Type element = type.getElementType();
  if (type.getDimSize(1) != size ||
      (element != kind && !(kind.isInteger(64) && element.isInteger(32))))
    return op->emitOpError("needs a buffer with rows of ") << size << " x " << kind;
  return success();
}

/// For an op that gives `size` elements, as a result or into a buffer.
LogicalResult expectResults(Operation *op, Value into, int64_t size, Type kind) {
  if (op->getNumResults() != (into ? 0 : 1))
    return op->emitOpError("has either a result or a buffer to write into");
  if (into)
    return expectRow(op, into, size, kind);
  Value result = op->getResult(0);
  if (row::sizeOf(result) != size || row::kindOf(result) != kind)
    return op->emitOpError("must give ") << size << " x " << kind;
  if (LayoutAttr layout = layoutOf(result);
      layout && (layout != LayoutAttr::held(op->getContext(), size, 1) ||
                 row::sizeOf(op->getOperand(0)) != row::shapeOf(op->getOperand(0)).back()))
    return op->emitOpError("can hold only the result of one row, in every lane");
  return success();
}

/// For a stage or a GEMM, whose barriers may be those of the whole group.
template <class Part>
LogicalResult verifyTurn(Part op, bool joinsGroup) {
  LaunchOp launch = op.getParentOp();
  if (launch.getFusedTokens() == 0)
    return op.getThreads() == 0 && !op.getWaits()
               ? success()
               : op.emitOpError("can wait, or leave threads idle, only in a fused launch");
  if (op.getThreads() > 0 &&
      (joinsGroup || !llvm::isPowerOf2_64(op.getThreads()) ||
       op.getThreads() < targetOf(op).getSubgroup() || op.getThreads() > launch.getThreads()))
    return op.emitOpError("can leave idle only whole subgroups, which it must not wait for");
  if (launch.getClusters() > 0)
    return op.getThreads() == 0 &&
                   (isa<GemmOp>(op) || gridOf(op).tokensPerTile * gridOf(op).groupsPerTile == 1)
               ? success()
               : op.emitOpError("needs the whole of one group in a cluster");
  if (launch.getFusedTokens() % gridOf(op).tokensPerTile != 0)
    return op.emitOpError("needs tiles that divide its launch's fused tokens");
  return success();
}

bool fitsCluster(GemmOp op) {
  if (op.getContraction().getSplitAttr().getMethod() != GemmMethod::Mma)
    return false;
  ClusterShape shape(op);
  return shape.isEven && shape.groups == op.getParentOp().getFusedTokens() &&
         shape.chunks * targetOf(op).getSubgroup() <= threadsOf(op) && op.getTokenTiles() == 1 &&
         op.getPartCount() == shape.groups * shape.slices && op.getDepth() > 0 &&
         op.getHeld() <= op.getOutputTiles() * shape.fragments && op.getUnroll() &&
         op.getUnrollAttr().getWhole() >= shape.fragments &&
         llvm::all_of(shape.rings(), std::mem_fn(&Ring::isCopyable));
}

bool streamsRowsOf(LayoutAttr layout, int64_t length) {
  return layout && layout.isStreamed() && layout.getColumns().length == length &&
         layout.getColumns().groups == 1 && layout.getRows().registers == 1;
}

bool canRank(TopKOp op) {
  auto stage = op->getParentOfType<StageOp>();
  int64_t lanes = layoutOf(op.getInput()).getColumns().lanes;
  if (op.getVia().size() != 2 || !stage || stage.getLanes() != lanes || lanes % op.getRivals() != 0)
    return false;
  auto ids = cast<MemRefType>(op.getVia()[0].getType());
  auto entries = cast<MemRefType>(op.getVia()[1].getType());
  return ids.getElementType().isInteger(32) && entries.getElementType().isInteger(64) &&
         entries.getDimSize(1) % lanes == 0 &&
         ids.getDimSize(1) == entries.getDimSize(1) + op.getK() + lanes;
}

LogicalResult verifySpread(TopKOp op) {
  LayoutAttr input = layoutOf(op.getInput());
  Value result = op.getResult();
  if (input.getRows().length > 1 || op.getInto() || !result || row::sizeOf(result) != op.getK() ||
      !row::kindOf(result).isInteger(64))
    return op.emitOpError("must hold the ids of one row, to spread them over its lanes");
  if (op.getMethod() == TopKMethod::Rank)
    return success();
  TargetAttr target = targetOf(op);
  Axis columns = input.getColumns();
  LayoutAttr held = layoutOf(result);
  if (!target.has(Feature::Ballot) || columns.lanes != target.getSubgroup() || columns.turns > 1 ||
      columns.vector > 16 || (held && held.getColumns().registers > 1))
    return op.emitOpError("needs a ballot, and one short run and one pick in each of its lanes");
  return success();
}

} // namespace

LogicalResult TargetAttr::verify(EmitError emitError, StringRef, int64_t subgroup,
                                 int64_t largestGroup, int64_t, int64_t, int64_t, int64_t, int64_t,
                                 int64_t accessBytes, int64_t, int64_t, int64_t, int64_t, int64_t,
                                 Feature, MatrixAttr matrix) {
  if (!llvm::all_of(std::array{subgroup, largestGroup, accessBytes}, llvm::isPowerOf2_64))
    return emitError() << "subgroup, largest_group and access_bytes must be powers of two";
  if (matrix && (matrix.getWeights().getRadix(Field::Lane) != subgroup ||
                 matrix.getSums().getRadix(Field::Lane) != subgroup))
    return emitError() << "a matrix instruction takes a whole subgroup";
  return success();
}

LogicalResult SplitAttr::verify(EmitError emitError, GemmMethod, int64_t bands, int64_t chunk,
                                int64_t chunks, int64_t slices, int64_t vector, int64_t terms) {
  if (std::min({bands, chunk, chunks, slices, vector, terms}) < 1 || chunk % vector != 0 ||
      terms > 2)
    return emitError() << "a split has positive sizes, whole vectors and one or two terms";
  return success();
}

LogicalResult UnrollAttr::verify(EmitError emitError, int64_t whole, int64_t by) {
  return whole > 0 && by > 0 ? success() : emitError() << "an unrolling must be positive";
}

LogicalResult KernelOp::verify() {
  return expectOnly<ScheduleOp, PackOp>(*this, "schedules and packs");
}

LogicalResult ScheduleOp::verify() {
  if (getAccessBytes() && getAccessBytes()->size() != getParentOp().getTensors().size())
    return emitOpError("needs access_bytes for each of the kernel's tensors");
  auto isPlaced = [&](Operation *op) -> WalkResult {
    auto tensor = op->getAttrOfType<row::TensorAttr>("tensor");
    if (!tensor || llvm::is_contained(getParentOp().getTensors(), tensor) ||
        (getWorkspace() && getWorkspace()->getAs<IntegerAttr>(tensor.getName())))
      return success();
    if (tensor.getRole() == row::Role::Workspace &&
        keepsWorkspaceLocal(op->getParentOfType<LaunchOp>()))
      return success();
    return op->emitOpError("uses ")
           << tensor.getName() << ", which is neither declared nor in the workspace";
  };
  if (walk(isPlaced).wasInterrupted())
    return failure();
  return expectOnly<LaunchOp>(*this, "launches");
}

LogicalResult LaunchOp::verify() {
  // Subgroups that share tokens are as many as their GEMM has chunks.
  if (getBody()->empty() || !(llvm::isPowerOf2_64(getThreads()) || getOps<StageOp>().empty()))
    return emitOpError("needs some work, and a power of two of threads");
  if (getClusters() > 0 &&
      (getBody()->getOperations().size() != 2 || !isa<GemmOp>(getBody()->front()) ||
       !isa<StageOp>(getBody()->back()) || targetOf(*this).getUnitBytes() == 0))
    return emitOpError("needs a target with clusters, a GEMM and then a stage");
  return expectOnly<StageOp, GemmOp>(*this, "stages and GEMMs");
}

LogicalResult StageOp::verify() {
  if (!llvm::isPowerOf2_64(getLanes()) || threadsOf(*this) % getLanes() != 0)
    return emitOpError("needs a power of two of lanes that divides the group");
  if (getTeams() % getTogether() != 0 || (getPieces() == 1 && getTogether() > 1))
    return emitOpError("can take together only pieces, and as many as divide its teams");
  if (getRowTokens() > 1 &&
      getRowTokens() != (*this)->getParentOfType<ScheduleOp>().getBlockTokens())
    return emitOpError("needs the blocks of its schedule");
  if ((getRowTokens() != 1 && getParentOp().getFusedTokens() > 0) ||
      (getFills() && getRowTokens() != 0))
    return emitOpError("can be fused only if it runs for each token, and fill only if it does not");
  return verifyTurn(*this, getLanes() > targetOf(*this).getSubgroup());
}

LogicalResult GemmOp::verifyRegions() {
  if (!llvm::hasSingleElement(getOps<ContractionOp>()) || !getContraction().getSplit())
    return emitOpError("must hold one contraction, with a split");
  if (!getContraction()->hasOneUse() || !isa<row::StoreOp>(*getContraction()->user_begin()))
    return emitOpError("must store its partial sums, and do nothing else with them");
  if (isInCluster() && !fitsCluster(*this))
    return emitOpError("needs even slices, a subgroup for each chunk, and all steps written out");
  if (isTiled() &&
      (getTokenTiles() % getColumns() != 0 || getCopies() < 1 || getSharing() > 1 ||
       getRounds() > 1 || getSpreadsParts() || getContraction().getSplitAttr().getBands() > 1))
    return emitOpError("can be tiled only with one band, in one round, and with tokens that its "
                       "columns share evenly");
  if (getSharing() > 1 &&
      (getSharing() != getContraction().getSplitAttr().getChunks() ||
       getSharing() * targetOf(*this).getSubgroup() != getParentOp().getThreads()))
    return emitOpError("can share tokens only among all its subgroups, one for each chunk");
  for (auto [buffer, shape] : llvm::zip(getContraction().getVia(), getBufferShapes()))
    if (auto type = cast<MemRefType>(buffer.getType());
        type.getElementType() != shape.element ||
        type.getShape() != ArrayRef{shape.rows, shape.columns})
      return emitOpError("needs a buffer of ")
             << shape.rows << " x " << shape.columns << " x " << shape.element;
  if (getSpreadsParts() && getSharing() > 1)
    return emitOpError("cannot both share chunks and spread parts among its subgroups");
  if (getRowBlocks() && !(targetOf(*this).has(Feature::RowBlocks) && getPlainOperand()))
    return emitOpError("needs a target with row_blocks, and an operand that is only loaded");
  return verifyTurn(*this, getSharing() > 1);
}

LogicalResult ConvertOp::verify() {
  LayoutAttr layout = layoutOf(getResult());
  if (getInput().getType() == getType())
    return emitOpError("must change the layout");
  if (LayoutAttr from = layoutOf(getInput()); packingOf(getInput()) || (from && from.isStreamed()))
    return emitOpError("cannot read a streamed or a packed tensor");
  if (!layout)
    return success();
  auto stage = (*this)->getParentOfType<StageOp>();
  Axis columns = layout.getColumns();
  if (!stage || layout.getRows().lanes * columns.lanes > stage.getLanes() ||
      (columns.groups > 1 && columns.groups != stage.getParts()))
    return emitOpError("needs a stage that has its layout's lanes and groups");
  if (!layout.isStreamed() && columns.lanes > targetOf(*this).getSubgroup())
    return emitOpError("cannot hold a tensor in more lanes than a subgroup has");
  for (Operation *user : getResult().getUsers())
    if (layout.isStreamed() ? !isa<ReduceOp, TopKOp>(user) && !isa<SweepOp>(user->getParentOp())
                            : !isa<ConvertOp, row::RepeatOp, row::YieldOp>(user))
      return emitOpError("gives a layout that ") << user->getName() << " cannot read";
  return success();
}

LogicalResult BufferOp::verify() {
  MemRefType type = getType();
  if (!type.hasStaticShape() || !type.isStrided() ||
      !isa_and_nonnull<MemoryAttr>(type.getMemorySpace()))
    return emitOpError("needs a static shape, strides and a #plan.memory");
  int64_t elements = 1;
  for (auto [length, stride] : llvm::zip(type.getShape(), type.getStridesAndOffset().first))
    elements += (length - 1) * stride;
  if (elements * llvm::divideCeilSigned(type.getElementTypeBitWidth(), 8) > getBytes())
    return emitOpError("has too few bytes for its type");
  return success();
}

LogicalResult WriteOp::verify() {
  return expectRow(*this, getBuffer(), row::sizeOf(getValue()), row::kindOf(getValue()));
}

LogicalResult ReadOp::verify() {
  return expectRow(*this, getBuffer(), row::sizeOf(getResult()), row::kindOf(getResult()));
}

LogicalResult PrefetchOp::verify() {
  for (auto tensor : getTensors().getAsRange<row::TensorAttr>())
    if (tensor.getExtent() != row::Extent::PerToken)
      return emitOpError("takes only per-token tensors");
  if (targetOf(*this).getCacheLine() == 0)
    return emitOpError("needs a target with a cache_line");
  return success();
}

LogicalResult PackedLoadOp::verify() {
  if (auto kernel = (*this)->getParentOfType<KernelOp>())
    for (auto pack : kernel.getOps<PackOp>())
      for (auto part : pack.getOps<PackedStoreOp>())
        if (pack.getWeight() == getWeight() && part.getOffset() == getOffset() &&
            part.getValue().getType() == getType())
          return success();
  return emitOpError("matches no plan.packed_store in weight, offset and packing");
}

LogicalResult SweepOp::verify() {
  LayoutAttr layout = getLayout();
  auto stage = (*this)->getParentOfType<StageOp>();
  if (!stage || !layout || !layout.isStreamed() || layout.getColumns().lanes != stage.getLanes() ||
      layout.getColumns().registers > 1 ||
      layout.getRows().length % layout.getRows().registers != 0)
    return emitOpError("must store a tensor that is streamed over all the lanes of a stage");
  for (Operation &op : *getBody())
    if (isa<row::StoreOp, WriteOp>(op) && layoutOf(op.getOperand(0)) != layout)
      return emitOpError("stores tensors of two layouts");
  return expectOnly<row::StoreOp, WriteOp, PrefetchOp>(*this, "stores, writes and prefetches");
}

LogicalResult ReduceOp::verify() {
  if (getAxis() >= row::typeOf(getInput()).getRank())
    return emitOpError("has no axis ") << getAxis();
  if (getFactor() && getFactor().getType() != getInput().getType())
    return emitOpError("needs a factor of its input's type");
  if (getAccumulators() != 0 &&
      (!llvm::isPowerOf2_64(getAccumulators()) || getLength() % getVector() != 0))
    return emitOpError("needs whole vectors and a power of two of accumulators");
  if (getRestart() == 1)
    return emitOpError("cannot restart after each step");
  if (LayoutAttr layout = layoutOf(getInput())) {
    Axis terms = layout.getColumns();
    if (!streamsRowsOf(layout, getLength()) || terms.vector != getVector() ||
        terms.lanes * terms.registers != getAccumulators() ||
        getAxis() + 1 != row::typeOf(getInput()).getRank())
      return emitOpError("has a layout that would change the order of its terms");
    if (terms.lanes > targetOf(*this).getSubgroup() && !getVia())
      return emitOpError("needs a buffer through which its subgroups exchange");
  }
  return expectResults(*this, getInto(), row::sizeOf(getInput()) / getLength(),
                       row::kindOf(getInput()));
}

LogicalResult TopKOp::verify() {
  LayoutAttr layout = layoutOf(getInput());
  ArrayRef<int64_t> shape = row::shapeOf(getInput());
  if (shape.empty() || getK() > shape.back() || !streamsRowsOf(layout, shape.back()) ||
      layout.getColumns().registers > 1 ||
      layout.getColumns().lanes > targetOf(*this).getSubgroup())
    return emitOpError("needs rows of at least k elements, each streamed within a subgroup");
  bool isFloat = row::kindOf(getInput()).isF32();
  if (getMethod() == TopKMethod::Search
          ? getValues() && !isFloat
          : !isFloat || getValues() != (getMethod() == TopKMethod::Merge))
    return emitOpError("cannot give that result by ") << stringifyTopKMethod(getMethod());
  if (!llvm::isPowerOf2_64(getTogether()) || getTogether() > layout.getColumns().lanes)
    return emitOpError("merges together a power of two of rows, and at most one for each lane");
  if (getMethod() == TopKMethod::Rank ? !canRank(*this) : !getVia().empty())
    return emitOpError("takes buffers only to rank: a team's own, with whole turns of candidates");
  if (spreadsResult())
    return verifySpread(*this);
  return expectResults(*this, getInto(), layout.getRows().length * getK(),
                       getValues() ? row::kindOf(getInput()) : IntegerType::get(getContext(), 64));
}

LogicalResult ContractionOp::verify() {
  int64_t depth = row::sizeOf(getOperand());
  ArrayRef<int64_t> weights = row::shapeOf(getWeights());
  auto differs = [&](ValueRange terms) {
    return terms.empty() || terms.size() > 2 ||
           llvm::any_of(terms, [&](Value term) { return row::sizeOf(term) != depth; });
  };
  if (weights.size() != 2 || weights[1] != depth || llvm::any_of(getSideSums(), differs))
    return emitOpError("needs operands of one depth");
  SplitAttr split = getSplitAttr();
  ArrayRef<int64_t> result = row::shapeOf(getResult());
  if (result.size() != (split ? 2 : 1) || result.back() < getOutputs() + getSideSumCount() ||
      (split && result.front() != split.getSlices()))
    return emitOpError("needs a row of results for each slice, with room for all its sums");
  PackingAttr packing = getPacking();
  if (split && (!packing || packing.getExtent(Coordinate::Band) != split.getBands() ||
                packing.getExtent(Coordinate::Column) !=
                    split.getChunk() * split.getChunks() * split.getSlices()))
    return emitOpError("needs weights whose packing has the bands and columns of its split");
  if (split && split.getMethod() == GemmMethod::Mma && !targetOf(*this).getMatrix())
    return emitOpError("needs a target with a matrix instruction");
  return success();
}

} // namespace kgen::plan
