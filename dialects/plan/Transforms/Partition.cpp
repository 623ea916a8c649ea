#include "dialects/plan/Transforms/Partition.h"

#include "dialects/row/Transforms/Graph.h"
#include "dialects/row/Transforms/IntegerRanges.h"

using namespace mlir;

namespace kgen::plan {
namespace {

using Stores = SmallVector<std::pair<row::TensorAttr, Value>>;

class Partitioner {
public:
  Partitioner(Partition &partition, const Machine &machine)
      : partition(partition), machine(machine), ranges(partition.kernel) {
    for (auto store : partition.kernel.getRegion().getOps<row::StoreOp>())
      pending.emplace_back(store.getTensor(), store.getValue());
  }

  void run() {
    for (auto contraction : partition.kernel.getRegion().getOps<ContractionOp>())
      addContraction(contraction);
    addLastLaunch();
  }

private:
  Piece makePiece(Stores stores) const {
    Piece piece;
    piece.stores = std::move(stores);
    auto cone = row::coneOf(llvm::to_vector(llvm::make_second_range(piece.stores)), [&](Value v) {
      row::TensorAttr tensor = inMemory.lookup(v);
      if (tensor)
        piece.loads[v] = tensor;
      return tensor != nullptr;
    });
    piece.ops = cone.takeVector();
    llvm::sort(piece.ops, [](Operation *a, Operation *b) { return a->isBeforeInBlock(b); });
    for (Operation *op : piece.ops)
      piece.workload.add(op);
    for (auto [tensor, value] : piece.stores)
      piece.workload.addStore(tensor);
    return piece;
  }

  row::TensorAttr newWorkspace(Value value) {
    Builder b(value.getContext());
    auto name = b.getStringAttr(fmt::format("workspace{}", partition.workspace.size()));
    return partition.workspace.emplace_back(
        row::TensorAttr::get(b.getContext(), name, row::Role::Workspace, ranges.storageFor(value),
                             row::Extent::PerToken, b.getDenseI64ArrayAttr(row::shapeOf(value))));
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
    // Each block of outputs computes the operand again.
    int64_t affordable = machine.isGpu() && contraction.getOutputs() > 128 ? 8 : 160;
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
      addLaunch(makePiece(stores));
  }

  void addContraction(ContractionOp contraction) {
    prepareOperands(contraction);
    Stores stores{{newWorkspace(contraction), contraction}};
    // An output that the sweep computes anyway is stored there, and read back afterwards.
    Piece sweep = makePiece(stores);
    llvm::erase_if(pending, [&](auto store) {
      auto [tensor, value] = store;
      bool rides = tensor.getRole() == row::Role::Out && row::kindOf(value).isF32() &&
                   row::sizeOf(value) == row::sizeOf(contraction.getOperand()) &&
                   llvm::is_contained(sweep.ops, value.getDefiningOp());
      if (rides)
        stores.push_back(store);
      return rides;
    });
    Piece piece = makePiece(stores);
    piece.contraction = contraction;
    addLaunch(std::move(piece));
  }

  void addLaunch(Piece piece) {
    for (auto [tensor, value] : piece.stores) {
      if (tensor.getStorage() == ranges.storageFor(value))
        inMemory[value] = tensor;
      for (Operation *user : value.getUsers())
        if (auto round = dyn_cast<row::RoundOp>(user);
            round && round.getStorage() == tensor.getStorage())
          inMemory[round] = tensor;
    }
    partition.launches.push_back({std::move(piece)});
  }

  /// On a GPU, narrow outputs get groups of their own, off the path of the wide ones.
  void addLastLaunch() {
    Piece whole = makePiece(pending);
    Stores narrow;
    Stores wide;
    for (auto store : pending) {
      Workload alone = makePiece({store}).workload;
      (std::max(alone.largest(), alone.largestSerial) <= machine.narrowLimit ? narrow : wide)
          .push_back(store);
    }
    if (machine.isGpu() && !whole.workload.updatesInPlace && !narrow.empty() && !wide.empty())
      partition.launches.push_back({makePiece(narrow), makePiece(wide)});
    else if (!pending.empty())
      partition.launches.push_back({std::move(whole)});
  }

  Partition &partition;
  const Machine &machine;
  row::IntegerRanges ranges;
  Stores pending;
  DenseMap<Value, row::TensorAttr> inMemory;
};

} // namespace

Partition::Partition(row::KernelOp kernel, const Machine &machine) : kernel(kernel) {
  Partitioner(*this, machine).run();
}

PackedLayout::PackedLayout(row::KernelOp kernel, row::TensorAttr weight, const Machine &machine) {
  SmallVector<Value> read;
  for (Operation &op : kernel.getRegion().front()) {
    if (auto store = dyn_cast<row::StoreOp>(op))
      read.push_back(store.getValue());
    auto contraction = dyn_cast<ContractionOp>(op);
    if (!contraction)
      continue;
    llvm::append_range(read, op.getOperands().drop_front());
    if (contraction.getWeightName() == weight.getName()) {
      contractions.push_back(contraction);
      copyOffset =
          std::max(copyOffset, contraction.getOffset() + packedBytes(contraction, machine));
    }
  }
  bool isRead = contractions.empty();
  for (Operation *root :
       row::coneOf(read, [](Value v) { return v.getDefiningOp<ContractionOp>(); }))
    root->walk([&](row::LoadOp load) { isRead |= load.getTensor() == weight; });
  int64_t copyBytes = weight.getElementCount() * row::byteWidth(weight.getStorage());
  bytes = copyOffset + (isRead ? copyBytes : 0);
}

} // namespace kgen::plan
