#include "dialects/plan/Transforms/Passes.h"
#include "dialects/plan/Transforms/Workload.h"
#include "dialects/row/Transforms/Graph.h"
#include "dialects/row/Transforms/IntegerRanges.h"

using namespace mlir;

namespace kgen::plan {
#define GEN_PASS_DEF_PARTITION
#include "dialects/plan/Transforms/Passes.h.inc"

namespace {

struct Store {
  row::TensorAttr tensor;
  Value value;                ///< Null for a scan.
  Operation *model = nullptr; ///< The op to copy, if the kernel already has one.
};

using Stores = SmallVector<Store>;

int64_t numberIn(Operation *op, StringRef attribute, int64_t otherwise) {
  auto number = op ? op->getAttrOfType<IntegerAttr>(attribute) : nullptr;
  return number ? number.getInt() : otherwise;
}

int64_t rowTokensOf(const Store &store) {
  return numberIn(store.model, row::rowTokensAttribute, 1);
}

/// The count of a store's pieces, and of the live ones.
std::pair<int64_t, row::SizeAttr> piecesOf(const Store &store) {
  auto op = dyn_cast_or_null<row::StoreOp>(store.model);
  int64_t pieces = op ? op.getPieceCount() : 1;
  return {pieces, pieces > 1 ? row::livePiecesOf(op, pieces) : nullptr};
}

class Partitioner {
public:
  Partitioner(row::KernelOp source, PartitionOptions options)
      : source(source), options(options), b(source.getLoc(), source), ranges(source) {}

  void run() {
    auto kernel = KernelOp::create(b);
    kernel.setKernelName(source.getKernelName());
    kernel.setTensorsAttr(source.getTensors());
    b.setInsertionPointToStart(kernel.getBody());
    schedule = ScheduleOp::create(b);
    schedule.setLabel("default");
    std::map<int64_t, Stores> phases;
    for (Operation &op : *source.getBody())
      if (isa<row::StoreOp, row::ScanOp>(op))
        phases[numberIn(&op, row::phaseAttribute, 0)].push_back(adopt(&op));
    for (Stores &stores : llvm::make_second_range(phases)) {
      pending = std::move(stores);
      auto needed = opsBehind(pending);
      for (auto contraction : source.getOps<ContractionOp>())
        if (needed.contains(contraction) && !inMemory.contains(contraction))
          addContraction(contraction);
      addStages();
    }
    // Values that all tokens share are kept in the first block's row.
    if (schedule.getBlockBytes() > 0) {
      constexpr int64_t longestBlock = 256;
      if (schedule.getBlockTokens() == 0)
        schedule.setBlockTokens(longestBlock);
      schedule.setTokenMultiple(schedule.getBlockTokens());
    }
    if (!offsets.empty())
      schedule.setWorkspaceAttr(offsets.getDictionary(b.getContext()));
    source.erase();
  }

private:
  Store adopt(Operation *op) {
    Store store{op->getAttrOfType<row::TensorAttr>("tensor"),
                isa<row::StoreOp>(op) ? op->getOperand(0) : nullptr, op};
    if (store.value && store.tensor.getRole() == row::Role::Workspace)
      allocate(store.tensor);
    if (rowTokensOf(store) > 1)
      schedule.setBlockTokens(rowTokensOf(store));
    return store;
  }

  /// The ops behind the stores, back to what earlier launches have left in a token's own row.
  llvm::SetVector<Operation *> opsBehind(const Stores &stores,
                                         llvm::SetVector<Value> *loaded = nullptr) const {
    SmallVector<Value> roots;
    for (const Store &store : stores)
      llvm::append_range(roots, store.model ? ValueRange(store.model->getOperands()) : store.value);
    bool hasOwnRows =
        llvm::all_of(stores, [](const Store &store) { return rowTokensOf(store) == 1; });
    return row::coneOf(roots, [&](Value v) {
      bool stops = hasOwnRows && inMemory.contains(v);
      if (loaded && stops)
        loaded->insert(v);
      return stops;
    });
  }

  /// Adds a stage or a GEMM that performs the stores.
  template <class Part>
  Part addPart(LaunchOp launch, const Stores &stores) {
    b.setInsertionPointToEnd(launch.getBody());
    auto part = Part::create(b);
    b.setInsertionPointToStart(part.getBody());
    llvm::SetVector<Value> loaded;
    auto ops = opsBehind(stores, &loaded).takeVector();
    llvm::sort(ops, [](Operation *x, Operation *y) { return x->isBeforeInBlock(y); });
    IRMapping clones;
    for (Value value : loaded)
      clones.map(value,
                 row::LoadOp::create(b, value.getLoc(), value.getType(), inMemory.at(value)));
    for (Operation *op : ops)
      b.clone(*op, clones);
    for (auto [tensor, value, model] : stores) {
      Operation *store = model ? b.clone(*model, clones)
                               : row::StoreOp::create(b, value.getLoc(), value.getType(), tensor,
                                                      clones.lookup(value));
      store->setDiscardableAttrs(ArrayRef<NamedAttribute>());
      if (value)
        store->setLoc(value.getLoc());
      else
        store->moveBefore(&part.getBody()->front());
    }
    return part;
  }

  LaunchOp newLaunch() {
    b.setInsertionPointToEnd(schedule.getBody());
    return LaunchOp::create(b);
  }

  void allocate(row::TensorAttr tensor) {
    bool isTable = tensor.getExtent() == row::Extent::Table;
    int64_t start = isTable ? schedule.getBlockBytes() : schedule.getWorkspaceBytes();
    offsets.append(tensor.getName(), b.getI64IntegerAttr(start));
    int64_t end =
        llvm::alignTo(start + tensor.getElementCount() * row::byteWidth(tensor.getStorage()), 16);
    isTable ? schedule.setBlockBytes(end) : schedule.setWorkspaceBytes(end);
  }

  row::TensorAttr newWorkspace(Value value) {
    auto tensor = row::TensorAttr::get(
        b.getContext(), b.getStringAttr("workspace" + Twine(offsets.getAttrs().size())),
        row::Role::Workspace, ranges.storageFor(value), row::Extent::PerToken,
        b.getDenseI64ArrayAttr(row::shapeOf(value)));
    allocate(tensor);
    return tensor;
  }

  /// Instructions for one element if nothing is kept, up to a limit that keeps the walk short.
  int64_t inlineCost(Value value, int64_t limit) const {
    Operation *op = value.getDefiningOp();
    if (inMemory.contains(value) || isCollective(op))
      return 1;
    auto reduce = dyn_cast<ReduceOp>(op);
    int64_t repeats = reduce ? reduce.getLength() : 1;
    int64_t cost = 1 + costOf(op);
    for (Value input : op->getOperands())
      if (cost <= limit)
        cost += repeats * inlineCost(input, limit - cost);
    return cost;
  }

  /// A GEMM computes its operands element by element. What it cannot, a launch before it does.
  void prepareOperands(ContractionOp contraction) {
    bool isRepeated =
        options.outputsPerPass > 0 && contraction.getOutputs() > options.outputsPerPass;
    int64_t affordable = isRepeated ? 8 : 160;
    llvm::SetVector<Value> kept;
    for (Value operand : contraction->getOperands().drop_front()) {
      if (inlineCost(operand, affordable) > affordable) {
        kept.insert(operand);
        continue;
      }
      row::coneOf(operand, [&](Value v) {
        if (!inMemory.contains(v) && isCollective(v.getDefiningOp()))
          kept.insert(v);
        return inMemory.contains(v) || kept.contains(v);
      });
    }
    Stores stores;
    for (Value value : kept)
      stores.push_back({newWorkspace(value), value});
    if (!stores.empty())
      addLaunch<StageOp>(stores);
  }

  void addContraction(ContractionOp contraction) {
    prepareOperands(contraction);
    Stores stores{{newWorkspace(contraction), contraction}};
    // An output that the GEMM computes anyway is stored there, and read back afterwards.
    auto computed = opsBehind(stores);
    llvm::erase_if(pending, [&](auto store) {
      auto [tensor, value, model] = store;
      bool joins = tensor.getRole() == row::Role::Out && tensor.isPlain() &&
                   rowTokensOf(store) == 1 && row::kindOf(value).isF32() &&
                   row::sizeOf(value) == row::sizeOf(contraction.getOperand()) &&
                   computed.contains(value.getDefiningOp());
      if (joins)
        stores.push_back(store);
      return joins;
    });
    addLaunch<GemmOp>(stores);
  }

  template <class Part>
  void addLaunch(const Stores &stores) {
    addPart<Part>(newLaunch(), stores);
    remember(stores);
  }

  /// Later launches load these values, where a row holds them as they are.
  void remember(const Stores &stores) {
    for (auto [tensor, value, model] : stores) {
      if (tensor.getStorage() == ranges.storageFor(value))
        inMemory[value] = tensor;
      for (Operation *user : value.getUsers())
        if (auto round = dyn_cast<row::RoundOp>(user);
            round && round.getStorage() == tensor.getStorage())
          inMemory[round] = tensor;
    }
  }

  bool isNarrow(const Stores &stores) const {
    Workload work;
    for (Operation *op : opsBehind(stores))
      work.add(op);
    for (const Store &store : stores)
      work.add(store.model);
    return std::max(work.largest(), work.largestSerial) <= targetOf(source).getNarrowLimit();
  }

  /// One launch for what is pending. Its wide stages come last.
  void addStages() {
    if (pending.empty())
      return;
    bool separates = options.separatesNarrow && llvm::none_of(pending, [](const Store &store) {
                       return store.tensor.getRole() == row::Role::InOut && rowTokensOf(store) == 1;
                     });
    std::map<std::tuple<bool, int64_t, size_t>, Stores> stages;
    // What is kept for all tokens may follow from a scan of the same phase.
    auto isFollowUp = [](const Store &store) {
      return store.value && store.tensor.getRole() == row::Role::Workspace &&
             rowTokensOf(store) == 0;
    };
    bool joinsScans = llvm::any_of(pending, isFollowUp) &&
                      llvm::any_of(pending, [](const Store &store) { return !store.value; });
    for (auto [number, store] : llvm::enumerate(pending)) {
      auto op = dyn_cast<row::StoreOp>(store.model);
      if (joinsScans && (!op || isFollowUp(store))) {
        stages[{true, 0, pending.size() + 1}].push_back(store);
        continue;
      }
      if (piecesOf(store).first > 1) {
        auto isAlike = [&](const Store &other) { return piecesOf(other) == piecesOf(store); };
        stages[{true, 1, llvm::find_if(pending, isAlike) - pending.begin() + 1}].push_back(store);
        continue;
      }
      bool standsAlone = !op || op.getFills();
      // Blocks of tokens are few, so their work is not worth separating.
      bool isApart = separates && rowTokensOf(store) <= 1 && isNarrow({store});
      stages[{!isApart, rowTokensOf(store), standsAlone ? number + 1 : 0}].push_back(store);
    }
    LaunchOp launch = newLaunch();
    for (const Stores &stores : llvm::make_second_range(stages)) {
      auto stage = addPart<StageOp>(launch, stores);
      if (int64_t tokens = rowTokensOf(stores.front()); tokens != 1)
        stage.setRowTokens(tokens);
      if (auto op = dyn_cast<row::StoreOp>(stores.front().model); op && op.getFills())
        stage.setFillsAttr(op.getTensor());
      if (auto [pieces, live] = piecesOf(stores.front()); pieces > 1) {
        stage.setPieces(pieces);
        stage.setLivePiecesAttr(live);
      }
    }
    remember(llvm::filter_to_vector(pending, [](const Store &store) {
      return store.tensor.getRole() == row::Role::Workspace && rowTokensOf(store) == 1 &&
             piecesOf(store).first == 1;
    }));
  }

  row::KernelOp source;
  PartitionOptions options;
  ImplicitLocOpBuilder b;
  row::IntegerRanges ranges;
  ScheduleOp schedule;
  NamedAttrList offsets;
  Stores pending;
  DenseMap<Value, row::TensorAttr> inMemory;
};

struct Partition : impl::PartitionBase<Partition> {
  using Base::Base;

  void runOnOperation() override {
    row::removeRedundancy(getOperation());
    getOperation().walk([&](row::KernelOp kernel) {
      Partitioner(kernel, {separatesNarrow, outputsPerPass}).run();
    });
  }
};

} // namespace
} // namespace kgen::plan
