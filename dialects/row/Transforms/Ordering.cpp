#include "dialects/row/Transforms/Ordering.h"

#include "dialects/row/Transforms/Graph.h"

#include "llvm/ADT/StableHashing.h"

using namespace mlir;

namespace kgen::row {
namespace {

int64_t numberOf(TensorAttr tensor, KernelOp kernel) {
  return llvm::find(kernel.getTensors(), tensor) - kernel.getTensors().begin();
}

struct Rank {
  bool isConstant = false;
  int64_t depth = 0;                            ///< Counts down from the leaves.
  std::pair<int64_t, uint64_t> lastRead{-1, 0}; ///< A tensor's number, and a slice's start in it.
  llvm::stable_hash formula = 0;                ///< Settles what the rest leaves open.

  auto operator<=>(const Rank &) const = default;

  void add(const Rank &input) {
    depth = std::min(depth, input.depth);
    lastRead = std::max(lastRead, input.lastRead);
    formula = llvm::stable_hash_combine(formula, input.formula);
  }
};

class OperandOrderer {
public:
  explicit OperandOrderer(KernelOp kernel) : kernel(kernel) {}

  void visit(Block &block) {
    for (Operation &op : block) {
      if (auto map = dyn_cast<MapOp>(op); map && factsOf(map.getFn()).commutes &&
                                          ranks.at(op.getOperand(1)) < ranks.at(op.getOperand(0)))
        op.setOperands({op.getOperand(1), op.getOperand(0)});
      Rank rank = rankOf(&op);
      if (auto repeat = dyn_cast<RepeatOp>(op)) {
        assign(repeat.getBody()->getArguments(), rank);
        visit(*repeat.getBody());
        rank.add(rankOf(repeat.getBody()->getTerminator()));
      }
      assign(op.getResults(), rank);
    }
  }

private:
  /// An attribute's own hash is its address, which changes from run to run.
  llvm::stable_hash hashOf(Attribute attribute) {
    auto [known, isNew] = hashes.try_emplace(attribute);
    if (isNew) {
      std::string text;
      llvm::raw_string_ostream(text) << attribute;
      known->second = llvm::xxh3_64bits(text);
    }
    return known->second;
  }

  Rank rankOf(Operation *op) {
    Rank rank{.isConstant = isa<ConstantOp>(op),
              .formula = llvm::stable_hash_combine(hashOf(op->getName().getIdentifier()),
                                                   hashOf(op->getAttrDictionary()))};
    if (auto tensor = op->getAttrOfType<TensorAttr>("tensor"))
      rank.lastRead.first = numberOf(tensor, kernel);
    for (Value operand : op->getOperands())
      rank.add(ranks.at(operand));
    if (auto view = dyn_cast<ViewOp>(op))
      rank.lastRead.second += view.getOffset();
    else
      --rank.depth;
    return rank;
  }

  void assign(ValueRange values, Rank rank) {
    for (Value value : values) {
      rank.formula =
          llvm::stable_hash_combine(rank.formula, hashOf(TypeAttr::get(value.getType())));
      ranks[value] = rank;
    }
  }

  KernelOp kernel;
  DenseMap<Value, Rank> ranks;
  DenseMap<Attribute, llvm::stable_hash> hashes;
};

/// The longest chain of ops that ends in each.
using Depths = DenseMap<Operation *, int64_t>;

Depths depthsIn(KernelOp kernel) {
  Depths depths;
  kernel.getBody()->walk([&](Operation *op) {
    int64_t deepest = 0;
    for (Value input : inputsOf(op))
      deepest = std::max(deepest, depths.lookup(input.getDefiningOp()));
    depths[op] = deepest + (isa<ViewOp>(op) ? 0 : 1);
  });
  return depths;
}

/// The deepest comes first, so that no short one holds its registers through a long one.
SmallVector<Operation *> sourcesOf(Operation *op, const Depths &depths) {
  std::multimap<int64_t, Operation *, std::greater<>> sources;
  for (Value input : inputsOf(op))
    if (Operation *source = input.getDefiningOp(); source && source->getBlock() == op->getBlock())
      sources.emplace(depths.at(source), source);
  return llvm::to_vector(llvm::make_second_range(sources));
}

/// Moves each root to the end of its block, after what it needs. A chain can be too long to
/// recurse.
void orderDepthFirst(ArrayRef<Operation *> roots, const Depths &depths) {
  DenseSet<Operation *> seen;
  SmallVector<std::pair<Operation *, bool>> pending;
  for (Operation *root : llvm::reverse(roots))
    pending.emplace_back(root, false);
  while (!pending.empty()) {
    auto [op, isReady] = pending.pop_back_val();
    Block *block = op->getBlock();
    if (isReady)
      op->moveBefore(block, block->end());
    if (!seen.insert(op).second)
      continue;
    pending.emplace_back(op, true);
    SmallVector<Operation *> sources = sourcesOf(op, depths);
    for (Operation *source : llvm::reverse(sources))
      pending.emplace_back(source, false);
  }
}

} // namespace

void orderOperands(KernelOp kernel) { OperandOrderer(kernel).visit(*kernel.getBody()); }

void orderOps(KernelOp kernel) {
  Depths depths = depthsIn(kernel);
  kernel.walk([&](RepeatOp repeat) { orderDepthFirst(repeat.getBody()->getTerminator(), depths); });
  auto stores = llvm::to_vector_of<Operation *>(kernel.getOps<StoreOp>());
  auto keyOf = [&](Operation *op) { return numberOf(cast<StoreOp>(op).getTensor(), kernel); };
  llvm::sort(stores, [&](Operation *a, Operation *b) {
    return keyOf(a) != keyOf(b) ? keyOf(a) < keyOf(b) : a->isBeforeInBlock(b);
  });
  orderDepthFirst(stores, depths);
}

} // namespace kgen::row
