#include "dialects/row/IR/TokenDependence.h"
#include "dialects/row/Transforms/Graph.h"
#include "dialects/row/Transforms/IntegerRanges.h"
#include "dialects/row/Transforms/Passes.h"

using namespace mlir;

namespace kgen::row {

#define GEN_PASS_DEF_EXPANDACROSSTOKENS
#include "dialects/row/Transforms/Passes.h.inc"

namespace {

/// What one row of a stage stands for, if it is not a block.
constexpr int64_t eachToken = 1;
constexpr int64_t allTokens = 0;

/// Long blocks make a short scan. But the work of a count grows faster than its block.
int64_t blockLengthFor(KernelOp kernel) {
  int64_t length = 256;
  kernel.walk([&](Operation *op) {
    if (crossesTokens(op))
      length =
          std::min(length, (isa<AcrossOp, RunningOp>(op) ? 4096 : 512) / sizeOf(op->getOperand(0)));
  });
  return llvm::bit_floor<uint64_t>(std::max<int64_t>(length, 2));
}

TensorAttr tensorReadBy(Operation *op) {
  return isa<LoadOp, LookupOp>(op) ? op->getAttrOfType<TensorAttr>("tensor") : nullptr;
}

bool readsInOut(Value value) {
  return llvm::any_of(coneOf(value), [](Operation *root) {
    auto reads = [](Operation *op) {
      TensorAttr tensor = tensorReadBy(op);
      return WalkResult(failure(tensor && tensor.getRole() == Role::InOut));
    };
    return root->walk(reads).wasInterrupted();
  });
}

/// Whether every row of a table can afford to compute it, with nothing kept.
bool isCheap(Value value) {
  auto cone = coneOf(value);
  return cone.size() <= 32 && !readsInOut(value) && llvm::all_of(cone, [](Operation *op) {
           return op->getNumOperands() == 0 || isa<MapOp, RoundOp, ViewOp, WindowOp, LookupOp>(op);
         });
}

class Expander {
public:
  explicit Expander(KernelOp kernel)
      : kernel(kernel), block(blockLengthFor(kernel)),
        stores(llvm::to_vector(kernel.getOps<StoreOp>())) {
    for (StoreOp store : stores)
      if (store.getFills())
        earliestFill[store.getTensor()] = 0;
  }

  void run() {
    for (Operation &any : llvm::make_early_inc_range(*kernel.getBody()))
      TypeSwitch<Operation *>(&any)
          .Case<AcrossOp, RunningOp, BincountOp, CumcountOp, LookupOp, AsideOp>(
              [&](auto op) { expand(op); });
    shareFollowUps();
    for (StoreOp store : stores)
      if (store.getFills())
        expandFill(store);
      else if (isShared(store) && readsInOut(store.getValue()))
        setAside(store, store.getValueMutable());

    int64_t last = phases;
    for (StoreOp store : stores)
      if (!store.getFills())
        last = std::max(last, phaseFor(store->getOperands()));
    for (StoreOp store : stores)
      if (isShared(store))
        place(store, last + (store.getTensor().getRole() == Role::InOut), allTokens);
      else if (!store.getFills() && last > 0)
        place(store, last, eachToken);
  }

private:
  static bool isShared(StoreOp store) { return store.getTensor().getExtent() == Extent::Shared; }

  Storage storageFor(Value value) const { return IntegerRanges(kernel).storageFor(value); }

  /// The first in which all that the values read is there.
  int64_t phaseFor(ValueRange values) const {
    int64_t phase = 0;
    for (Operation *op : coneOf(SmallVector<Value>(values)))
      phase = std::max(phase, readableIn.lookup(tensorReadBy(op)));
    return phase;
  }

  void place(Operation *op, int64_t phase, int64_t rowTokens) {
    Builder b(op);
    op->setAttr(phaseAttribute, b.getI64IntegerAttr(phase));
    op->setAttr(rowTokensAttribute, b.getI64IntegerAttr(rowTokens));
    if (auto tensor = op->getAttrOfType<TensorAttr>("tensor"); tensor.getRole() == Role::Workspace)
      readableIn[tensor] = phase + 1;
    phases = std::max(phases, phase + 1);
  }

  static Value rowNumber(GraphBuilder &b) {
    return TokenOp::create(b, RankedTensorType::get({}, b.getI64Type()));
  }

  static Value tokenCount(GraphBuilder &b) {
    return TokensOp::create(b, RankedTensorType::get({}, b.getI64Type()));
  }

  Value blockOf(GraphBuilder &b, Value token) const {
    return b.map(Fn::Shr, {token, b.integers({}, llvm::Log2_64(block))});
  }

  static Value lookUp(GraphBuilder &b, TensorAttr tensor, ValueRange ids) {
    Shape shape(shapeOf(ids.front()));
    llvm::append_range(shape, tensor.getShape().asArrayRef().drop_front(ids.size() - 1));
    return LookupOp::create(b, tensor.getValueType().clone(shape), tensor, ids);
  }

  /// Stores the value in the workspace: for each token, for each block, or in the first block's
  /// row.
  TensorAttr keep(GraphBuilder &b, Value value, int64_t rowTokens, Storage storage,
                  SizeAttr live = {}, std::optional<int64_t> phase = {}) {
    auto tensor = TensorAttr::get(
        b.getContext(), b.getStringAttr("across" + Twine(names++)), Role::Workspace, storage,
        rowTokens == eachToken ? Extent::PerToken : Extent::Table,
        b.getDenseI64ArrayAttr(shapeOf(value)), live ? b.getArrayAttr(live) : nullptr, Mark::None);
    SmallVector<Value> ids;
    if (rowTokens != eachToken)
      ids.push_back(rowNumber(b));
    place(StoreOp::create(b, value.getType(), tensor, value, ids), phase.value_or(phaseFor(value)),
          rowTokens);
    return tensor;
  }

  /// Gives what an earlier phase has kept of the value.
  Value setAside(GraphBuilder &b, Value value, bool isPerToken, Storage storage) {
    TensorAttr tensor = keep(b, value, isPerToken ? eachToken : allTokens, storage);
    return isPerToken ? LoadOp::create(b, value.getType(), tensor)
                      : lookUp(b, tensor, b.integers({}, 0));
  }

  void setAside(Operation *user, OpOperand &operand) {
    GraphBuilder b(user);
    operand.set(setAside(b, operand.get(), false, storageFor(operand.get())));
  }

  /// Every token would repeat the reductions that follow from a scan's totals. The team that has
  /// scanned does them once instead, in the same phase.
  void shareFollowUps() {
    DenseSet<Value> perToken = findPerTokenValues(kernel, false);
    DenseMap<Value, Value> shared;
    for (Operation *op : llvm::to_vector(llvm::make_pointer_range(*kernel.getBody()))) {
      if (op->getNumResults() != 1 || !perToken.contains(op->getResult(0)) || isa<StoreOp>(op))
        continue;
      for (OpOperand &operand : op->getOpOperands()) {
        Value value = operand.get();
        std::optional<int64_t> phase = perToken.contains(value) ? std::nullopt : scanBehind(value);
        if (!phase)
          continue;
        Value &kept = shared[value];
        if (!kept) {
          GraphBuilder b(op);
          kept =
              lookUp(b, keep(b, value, allTokens, storageFor(value), {}, phase), b.integers({}, 0));
        }
        operand.set(kept);
      }
    }
  }

  /// The phase of the scans that a short value is reduced from, if it needs nothing else of theirs.
  std::optional<int64_t> scanBehind(Value value) const {
    constexpr int64_t mostElements = 4096;
    auto cone = coneOf(value);
    int64_t phase = phaseFor(value);
    auto isTooLate = [&](Operation *op) {
      TensorAttr tensor = tensorReadBy(op);
      return readableIn.lookup(tensor) == phase && !scanned.contains(tensor);
    };
    if (phase == 0 || sizeOf(value) > mostElements || readsInOut(value) ||
        llvm::none_of(cone, llvm::IsaPred<ReduceOp>) || llvm::any_of(cone, isTooLate) ||
        llvm::any_of(cone, llvm::IsaPred<RepeatOp>))
      return std::nullopt;
    return phase - 1;
  }

  /// The tokens of the stage's block.
  Value tokensOfBlock(GraphBuilder &b) const {
    Value first = b.map(Fn::Mul, {rowNumber(b), b.integers({}, block)});
    return b.map(Fn::Add, {b.stretchOver(first, block), b.positions(block, 0)});
  }

  /// Their values, along a new first axis. Past the last token, an integer is -1.
  Value gatherBlock(GraphBuilder &b, Value value) {
    Value &gathered = blocks[value];
    if (!gathered) {
      auto load = value.getDefiningOp<LoadOp>();
      bool isInMemory = load && load.getTensor().getExtent() == Extent::PerToken;
      TensorAttr rows =
          isInMemory ? load.getTensor() : keep(b, value, eachToken, storageFor(value));
      gathered = lookUp(b, rows, tokensOfBlock(b));
    }
    return gathered;
  }

  /// The same, but what changes no total stands in for a missing token.
  Value gatherBlock(GraphBuilder &b, Value value, Combiner combiner) {
    Value all = gatherBlock(b, value);
    Shape shape(shapeOf(all));
    Value neutral = b.neutral(shape, kindOf(all), combiner);
    Value isThere = b.map(Fn::Lt, {tokensOfBlock(b), b.stretchOver(tokenCount(b), block)});
    return b.map(Fn::Where, {b.stretchOver(isThere, shape), all, neutral});
  }

  /// A table of the totals before each block, which ends with those of all.
  TensorAttr scan(GraphBuilder &b, Combiner combiner, Value totals) {
    TensorAttr tensor =
        keep(b, totals, block, kindOf(totals).isF32() ? Storage::F32 : Storage::I64);
    place(ScanOp::create(b, combiner, tensor), readableIn.at(tensor), allTokens);
    scanned.insert(tensor);
    return tensor;
  }

  Value totalsIn(GraphBuilder &b, TensorAttr table) const {
    return lookUp(b, table, blockOf(b, b.map(Fn::Add, {tokenCount(b), b.integers({}, block - 1)})));
  }

  /// Takes a value for each token of a block, and gives each token its own.
  Value dealOut(GraphBuilder &b, Value each, Storage storage) {
    Value slot = b.map(Fn::And, {rowNumber(b), b.integers({}, block - 1)});
    return lookUp(b, keep(b, each, block, storage), {blockOf(b, rowNumber(b)), slot});
  }

  static Value ones(GraphBuilder &b, Value condition) {
    return b.map(Fn::Where,
                 {condition, b.integers(shapeOf(condition), 1), b.integers(shapeOf(condition), 0)});
  }

  TensorAttr histogram(GraphBuilder &b, Value ids, int64_t bins) {
    TensorAttr &tensor = histograms[{ids, bins}];
    if (!tensor)
      tensor = scan(b, Combiner::Sum, b.tally(gatherBlock(b, ids), bins));
    return tensor;
  }

  void expand(AcrossOp op) {
    GraphBuilder b(op);
    Value terms = gatherBlock(b, op.getInput(), op.getCombiner());
    b.replaceWith(totalsIn(b, scan(b, op.getCombiner(), b.reduce(op.getCombiner(), terms, 0))));
  }

  void expand(RunningOp op) {
    GraphBuilder b(op);
    Value terms = gatherBlock(b, op.getInput(), Combiner::Sum);
    Value within =
        b.reshape(b.runningSums(b.reshape(terms, {1, block, sizeOf(op)})), shapeOf(terms));
    TensorAttr totals = scan(b, Combiner::Sum, b.reduce(Combiner::Sum, terms, 0));
    Value before = lookUp(b, totals, blockOf(b, rowNumber(b)));
    b.replaceWith(b.map(Fn::Add, {before, dealOut(b, within, Storage::I64)}));
  }

  void expand(BincountOp op) {
    GraphBuilder b(op);
    b.replaceWith(totalsIn(b, histogram(b, op.getIds(), sizeOf(op))));
  }

  /// For each id, how many equal ones precede it in its row.
  static Value countInRows(GraphBuilder &b, Value ids) {
    int64_t rows = shapeOf(ids)[0], length = shapeOf(ids)[1];
    Shape pairs{rows, length, length};
    Value isSame =
        b.map(Fn::Eq, {b.view(ids, pairs, {length, 1, 0}), b.view(ids, pairs, {length, 0, 1})});
    Value precedes = b.map(Fn::Lt, {b.positions(pairs, 1), b.positions(pairs, 2)});
    return b.reduce(Combiner::Sum, ones(b, b.map(Fn::And, {isSame, precedes})), 1);
  }

  /// Comparing all pairs is quadratic. So it is done within short runs, which have a tally each.
  static Value countPreceding(GraphBuilder &b, Value ids, int64_t bins) {
    constexpr int64_t mostBins = 4096, mostRuns = 32;
    int64_t runs = 1;
    while (sizeOf(ids) % (2 * runs) == 0 && 4 * runs * runs <= sizeOf(ids) &&
           2 * runs * bins <= mostBins && runs < mostRuns)
      runs *= 2;
    Shape shape{runs, sizeOf(ids) / runs};
    ids = b.reshape(ids, shape);
    if (runs == 1)
      return countInRows(b, ids);
    Value isInBin = b.map(Fn::And, {b.map(Fn::Le, {b.integers(shape, 0), ids}),
                                    b.map(Fn::Lt, {ids, b.integers(shape, bins)})});
    Value own =
        b.map(Fn::Add, {b.map(Fn::Mul, {b.positions(shape, 0), b.integers(shape, bins)}), ids});
    Value counts = b.tally(b.map(Fn::Where, {isInBin, own, b.integers(shape, -1)}), runs * bins);
    Shape each{runs, shape[0], shape[1]};
    Value ofRuns =
        GatherOp::create(b, typeOf(ids).clone(each), b.reshape(counts, {runs, bins}), ids, 1);
    Value isEarlier = b.map(Fn::Lt, {b.positions(each, 0), b.positions(each, 1)});
    Value before =
        b.reduce(Combiner::Sum, b.map(Fn::Where, {isEarlier, ofRuns, b.integers(each, 0)}), 0);
    return b.map(Fn::Add, {before, countInRows(b, ids)});
  }

  void expand(CumcountOp op) {
    GraphBuilder b(op);
    Value ids = op.getIds(), all = gatherBlock(b, ids);
    Shape shape(shapeOf(ids));
    auto bins = static_cast<int64_t>(op.getBins());
    Value within = dealOut(b, b.reshape(countPreceding(b, all, bins), shapeOf(all)), Storage::I32);
    // An id that is in no bin finds -1.
    Value before =
        lookUp(b, histogram(b, ids, bins), {b.stretchOver(blockOf(b, rowNumber(b)), shape), ids});
    b.replaceWith(b.map(Fn::Where, {b.map(Fn::Lt, {before, b.integers(shape, 0)}), before,
                                    b.map(Fn::Add, {before, within})}));
  }

  void expand(AsideOp op) {
    GraphBuilder b(op);
    Value value = op.getInput();
    if (findPerTokenValues(kernel, false).contains(value))
      value = LoadOp::create(b, value.getType(),
                             keep(b, value, eachToken, storageFor(value), op.getLiveAttr()));
    b.replaceWith(value);
  }

  /// A table is read before it is filled.
  void expand(LookupOp op) {
    if (!earliestFill.contains(op.getTensor()))
      return;
    GraphBuilder b(op);
    Value kept = setAside(b, b.clone(*op)->getResult(0),
                          findPerTokenValues(kernel, false).contains(op), storageFor(op));
    earliestFill[op.getTensor()] = std::max(earliestFill[op.getTensor()], phaseFor(kept));
    b.replaceWith(kept);
  }

  void expandFill(StoreOp store) {
    if (!isCheap(store.getValue()))
      setAside(store, store.getValueMutable());
    GraphBuilder b(store);
    store.getIdsMutable().assign(rowNumber(b));
    place(store, std::max(phaseFor(store.getValue()), earliestFill.at(store.getTensor())),
          allTokens);
  }

  KernelOp kernel;

  int64_t block;
  SmallVector<StoreOp> stores; ///< The spec's own.
  int64_t phases = 0;
  int64_t names = 0;
  DenseMap<TensorAttr, int64_t> readableIn;
  DenseSet<TensorAttr> scanned;
  DenseMap<TensorAttr, int64_t> earliestFill;
  DenseMap<Value, Value> blocks;
  DenseMap<std::pair<Value, int64_t>, TensorAttr> histograms;
};

struct ExpandAcrossTokens : impl::ExpandAcrossTokensBase<ExpandAcrossTokens> {
  using Base::Base;

  void runOnOperation() override {
    getOperation().walk([](KernelOp kernel) { Expander(kernel).run(); });
  }
};

} // namespace
} // namespace kgen::row
