#include "dialects/plan/Transforms/Passes.h"
#include "dialects/plan/Transforms/Workload.h"
#include "dialects/row/Transforms/Graph.h"
#include "dialects/row/Transforms/IntegerRanges.h"

using namespace mlir;

namespace kgen::plan {
#define GEN_PASS_DEF_PARTITION
#include "dialects/plan/Transforms/Passes.h.inc"

namespace {

using Stores = SmallVector<std::pair<row::TensorAttr, Value>>;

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
    for (auto store : source.getOps<row::StoreOp>())
      pending.emplace_back(store.getTensor(), store.getValue());
    for (auto contraction : source.getOps<ContractionOp>())
      addContraction(contraction);
    addLastLaunch();
    if (!offsets.empty())
      schedule.setWorkspaceAttr(offsets.getDictionary(b.getContext()));
    source.erase();
  }

private:
  /// The ops behind the stores, back to what earlier launches have left in memory.
  llvm::SetVector<Operation *> opsBehind(const Stores &stores,
                                         llvm::SetVector<Value> *loaded = nullptr) const {
    return row::coneOf(llvm::to_vector(llvm::make_second_range(stores)), [&](Value v) {
      if (loaded && inMemory.contains(v))
        loaded->insert(v);
      return inMemory.contains(v);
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
    for (auto [tensor, value] : stores)
      row::StoreOp::create(b, value.getLoc(), value.getType(), tensor, clones.lookup(value));
    return part;
  }

  LaunchOp newLaunch() {
    b.setInsertionPointToEnd(schedule.getBody());
    return LaunchOp::create(b);
  }

  row::TensorAttr newWorkspace(Value value) {
    auto name = b.getStringAttr("workspace" + Twine(offsets.getAttrs().size()));
    row::Storage storage = ranges.storageFor(value);
    offsets.append(name, b.getI64IntegerAttr(schedule.getWorkspaceBytes()));
    schedule.setWorkspaceBytes(llvm::alignTo(
        schedule.getWorkspaceBytes() + row::sizeOf(value) * row::byteWidth(storage), 16));
    return row::TensorAttr::get(b.getContext(), name, row::Role::Workspace, storage,
                                row::Extent::PerToken, b.getDenseI64ArrayAttr(row::shapeOf(value)));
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
      stores.emplace_back(newWorkspace(value), value);
    if (!stores.empty())
      addLaunch<StageOp>(stores);
  }

  void addContraction(ContractionOp contraction) {
    prepareOperands(contraction);
    Stores stores{{newWorkspace(contraction), contraction}};
    // An output that the GEMM computes anyway is stored there, and read back afterwards.
    auto computed = opsBehind(stores);
    llvm::erase_if(pending, [&](auto store) {
      auto [tensor, value] = store;
      bool joins = tensor.getRole() == row::Role::Out && row::kindOf(value).isF32() &&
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
    for (auto [tensor, value] : stores) {
      if (tensor.getStorage() == ranges.storageFor(value))
        inMemory[value] = tensor;
      for (Operation *user : value.getUsers())
        if (auto round = dyn_cast<row::RoundOp>(user);
            round && round.getStorage() == tensor.getStorage())
          inMemory[round] = tensor;
    }
  }

  bool isNarrow(row::TensorAttr tensor, Value value) const {
    Workload work;
    for (Operation *op : opsBehind({{tensor, value}}))
      work.add(op);
    return std::max({work.largest(), work.largestSerial, tensor.getElementCount()}) <=
           targetOf(source).getNarrowLimit();
  }

  void addLastLaunch() {
    if (pending.empty())
      return;
    bool separates = options.separatesNarrow && llvm::none_of(pending, [](auto store) {
                       return store.first.getRole() == row::Role::InOut;
                     });
    Stores narrow;
    Stores wide;
    for (auto [tensor, value] : pending)
      (separates && isNarrow(tensor, value) ? narrow : wide).emplace_back(tensor, value);
    LaunchOp launch = newLaunch();
    for (const Stores &stores : {narrow, wide})
      if (!stores.empty())
        addPart<StageOp>(launch, stores);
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
