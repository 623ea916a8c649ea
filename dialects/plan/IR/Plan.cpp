#include "dialects/plan/IR/Plan.h"

#include "dialects/plan/IR/Cluster.h"

#include "mlir/AsmParser/AsmParser.h"
#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

namespace {

template <class Attr>
mlir::ParseResult parseBare(mlir::OpAsmParser &parser, Attr &attribute) {
  return parser.parseCustomAttributeWithFallback(attribute, mlir::Type());
}

template <class Attr>
void printBare(mlir::OpAsmPrinter &printer, mlir::Operation *, Attr attribute) {
  printer.printStrippedAttrOrType(attribute);
}

} // namespace

#include "dialects/plan/IR/Enums.cpp.inc"
#include "dialects/plan/IR/PlanDialect.cpp.inc"
#define GET_ATTRDEF_CLASSES
#include "dialects/plan/IR/PlanAttrs.cpp.inc"
#define GET_OP_CLASSES
#include "dialects/plan/IR/PlanOps.cpp.inc"

using namespace mlir;

namespace kgen::plan {

void PlanDialect::initialize() {
  addAttributes<
#define GET_ATTRDEF_LIST
#include "dialects/plan/IR/PlanAttrs.cpp.inc"
      >();
  addOperations<
#define GET_OP_LIST
#include "dialects/plan/IR/PlanOps.cpp.inc"
      >();
}

TargetAttr targetOf(Operation *op) {
  MLIRContext *context = op->getContext();
  for (; op; op = op->getParentOp())
    if (auto target = dyn_cast_or_null<TargetAttr>(op->getDiscardableAttr(targetAttribute)))
      return target;
  return cast<TargetAttr>(parseAttribute("#plan.target<>", context));
}

LayoutAttr layoutOf(Value value) {
  return dyn_cast_or_null<LayoutAttr>(row::typeOf(value).getEncoding());
}

PackingAttr packingOf(Value value) {
  return dyn_cast_or_null<PackingAttr>(row::typeOf(value).getEncoding());
}

int64_t threadsOf(Operation *op) {
  auto stage = dyn_cast<StageOp>(op);
  int64_t threads = stage ? stage.getThreads() : cast<GemmOp>(op).getThreads();
  return threads > 0 ? threads : cast<LaunchOp>(op->getParentOp()).getThreads();
}

Grid gridOf(Operation *op) {
  if (auto stage = dyn_cast<StageOp>(op)) {
    // A table's height is no part of a grid, so a fixed number of groups take its rows in turn.
    int64_t groups = stage.getFills() ? 2 * targetOf(op).getComputeUnits() : stage.getParts();
    return {stage.getTokens() * stage.getRowTokens(), groups, stage.getOrder()};
  }
  auto gemm = cast<GemmOp>(op);
  TargetAttr target = targetOf(op);
  ContractionOp contraction = gemm.getContraction();
  SplitAttr split = contraction.getSplitAttr();
  if (split.getMethod() != GemmMethod::Mma)
    return {gemm.getTokenTiles() *
                (split.getMethod() == GemmMethod::Amx ? target.getSubgroup() : 1),
            split.getSlices(), gemm.getOrder()};
  int64_t subgroups = threadsOf(op) / target.getSubgroup() / gemm.getSharing();
  int64_t tokens = gemm.getRounds() * gemm.getTokenTiles() * target.getMatrix().getTokens();
  if (gemm.getSpreadsParts())
    return {tokens, llvm::divideCeilSigned(gemm.getPartCount(), subgroups), gemm.getOrder()};
  return {tokens * subgroups / std::max<int64_t>(gemm.getColumns(), 1), gemm.getPartCount(),
          gemm.getOrder()};
}

bool spansTokens(ScheduleOp schedule) {
  return schedule.walk([](StageOp stage) { return WalkResult(success(stage.getRowTokens() == 1)); })
      .wasInterrupted();
}

std::vector<GemmOp> gemmsOf(Operation *op) {
  std::vector<GemmOp> gemms;
  op->walk([&](GemmOp gemm) { gemms.push_back(gemm); });
  return gemms;
}

TileShape::TileShape(GemmOp gemm)
    : columns(gemm.getColumns()), rows(threadsOf(gemm) / targetOf(gemm).getSubgroup() / columns),
      pairs(gemm.getContraction().getSplitAttr().getTerms() *
            gemm.getContraction().getSplitAttr().getVector() / 2),
      instructions(gemm.getContraction().getPacking().getRadix(Field::Instruction)),
      fragments(instructions * gemm.getOutputTiles()),
      fragmentWords(gemm.getContraction().getPacking().getWordsPerLane()) {}

bool GemmOp::isInCluster() { return getParentOp().getClusters() > 0; }

int64_t GemmOp::getPartCount() {
  ContractionOp op = getContraction();
  return op.getSplitAttr().getSlices() *
         llvm::divideCeilSigned(op.getPacking().getRadix(Field::Tile),
                                getOutputTiles() * std::max<int64_t>(getColumns(), 1));
}

row::TensorAttr GemmOp::getPlainOperand() {
  Value operand = getContraction().getOperand();
  while (auto view = operand.getDefiningOp<row::ViewOp>()) {
    if (row::sizeOf(view) != row::sizeOf(view.getInput()) ||
        view.getStrides() != ArrayRef<int64_t>{1})
      return nullptr;
    operand = view.getInput();
  }
  auto load = operand.getDefiningOp<row::LoadOp>();
  bool isRows = load && load.getTensor().isPlain() &&
                load.getTensor().getExtent() == row::Extent::PerToken &&
                load.getTensor().getRole() != row::Role::Workspace;
  return isRows ? load.getTensor() : nullptr;
}

ContractionOp GemmOp::getContraction() { return *getOps<ContractionOp>().begin(); }

SmallVector<BufferShape> GemmOp::getBufferShapes() {
  if (isInCluster())
    return ClusterShape(*this).buffers();
  Builder b(getContext());
  TargetAttr target = targetOf(*this);
  ContractionOp op = getContraction();
  SplitAttr split = op.getSplitAttr();
  int64_t tokens = gridOf(*this).tokensPerTile;
  int64_t terms = split.getBands() * split.getChunk();
  if (split.getMethod() == GemmMethod::Fma)
    return {{b.getF32Type(), tokens, terms}};
  if (split.getMethod() == GemmMethod::Dot)
    return {{b.getI32Type(), tokens, terms / 2}};
  if (split.getMethod() == GemmMethod::Amx)
    return {{b.getI32Type(), tokens, split.getTerms() * terms / 2},
            {b.getF32Type(), getOutputTiles() * target.getSubgroup(), target.getSubgroup()}};
  if (isTiled()) {
    TileShape shape(*this);
    return {{b.getI32Type(), getCopies() * shape.rows * getTokenTiles(),
             shape.pairs * target.getSubgroup()},
            {b.getI32Type(), getCopies() * shape.columns * shape.fragments,
             shape.fragmentWords * target.getSubgroup()}};
  }
  if (getSharing() == 1)
    return {};
  return {{b.getF32Type(), split.getChunks() * getTokenTiles() * target.getMatrix().getTokens(),
           getOutputTiles() * op.getPacking().getOutputsPerTile() + op.getSideSumCount()}};
}

int64_t PackOp::getBytes() {
  row::TensorAttr weight = getWeight();
  int64_t bytes = 0;
  for (auto part : getOps<PackedStoreOp>()) {
    PackingAttr packing = packingOf(part.getValue());
    int64_t copy = weight.getElementCount() * row::byteWidth(weight.getStorage());
    bytes = std::max(bytes, part.getOffset() + (packing ? packing.getBytes() : copy));
  }
  return bytes;
}

bool hasBuffers(Operation *part) {
  return part->walk([](BufferOp) { return WalkResult::interrupt(); }).wasInterrupted();
}

SmallVector<row::TensorAttr> workspaceTensorsOf(Operation *root) {
  llvm::SetVector<row::TensorAttr> found;
  root->walk([&](row::StoreOp op) {
    if (op.getTensor().getRole() == row::Role::Workspace)
      found.insert(op.getTensor());
  });
  return llvm::to_vector(found);
}

bool keepsWorkspaceLocal(LaunchOp launch) {
  return launch.getFusedTokens() == 1 && !launch.getParentOp().getWorkspace();
}

int64_t bytesOf(ArrayRef<row::TensorAttr> tensors) {
  int64_t bytes = 0;
  for (row::TensorAttr tensor : tensors)
    bytes += static_cast<int64_t>(
        llvm::alignTo(tensor.getElementCount() * row::byteWidth(tensor.getStorage()), 16));
  return bytes;
}

Scope scopeOf(StageOp stage) {
  if (stage.getLanes() > targetOf(stage).getSubgroup())
    return Scope::Group;
  return stage.getLanes() > 1 ? Scope::Subgroup : Scope::Lane;
}

LayoutAttr SweepOp::getLayout() {
  for (Operation &op : *getBody())
    if (isa<row::StoreOp, WriteOp>(op))
      return layoutOf(op.getOperand(0));
  return nullptr;
}

using Effects = SmallVectorImpl<MemoryEffects::EffectInstance>;

void ReduceOp::getEffects(Effects &effects) {
  if (getInto() || getVia())
    effects.emplace_back(MemoryEffects::Write::get());
}

void TopKOp::getEffects(Effects &effects) {
  if (getInto())
    effects.emplace_back(MemoryEffects::Write::get());
}

} // namespace kgen::plan
