// A value without a home is computed again wherever it is read. That fuses chains of ops for free,
// so a value gets a home only if it must, if it is small, or if computing it again would cost more.
#include "dialects/plan/Transforms/Passes.h"
#include "dialects/row/Transforms/Graph.h"
#include "dialects/row/Transforms/IntegerRanges.h"

using namespace mlir;

namespace kgen::plan {
namespace {

/// Bounds on the recursion and on the copies of an op that inlining may cause.
constexpr int64_t deepestChain = 200;
constexpr int64_t mostCopies = 64;
constexpr int64_t mostReplicated = 32;

/// One way in which a value is read: a loop, and the index maps between it and the value.
struct Reading {
  double share = 1;   ///< Reads of each element.
  int64_t copies = 1; ///< Times that the code is written out.
  bool isElementwise = true;
};
using Readings = llvm::SmallMapVector<uint64_t, Reading, 2>;

bool isElementwise(Operation *op) {
  auto view = dyn_cast<row::ViewOp>(op);
  return view ? row::isReshape(view) : row::isPointwise(op);
}

class HomeAssigner {
public:
  HomeAssigner(StageOp stage, const Machine &machine, MemoryBudget &budget)
      : stage(stage), machine(machine), budget(budget), ranges(stage),
        tokens(gridOf(stage, machine).tokensPerTile) {}

  void run() {
    stage.getBody()->walk([&](Operation *op) { measure(op); });
    orderStores();
    visit(*stage.getBody());
  }

private:
  struct Cost {
    int64_t instructions = 0;
    int64_t depth = 0; ///< Pointwise ops do not count: a chain of them needs no recursion.
  };

  void measure(Operation *op) {
    if (op->getNumResults() != 1 || isCollective(op))
      return;
    Cost cost{costOf(op), 1};
    for (Value input : op->getOperands()) {
      Cost below = costs.lookup(input);
      cost.instructions = std::min<int64_t>(cost.instructions + below.instructions, 1000);
      cost.depth = std::max(cost.depth, below.depth + (row::isPointwise(op) ? 0 : 1));
    }
    if (cost.depth > deepestChain && isElementwise(op) && row::sizeOf(op->getResult(0)) <= 1 << 20)
      forced.insert(op->getResult(0));
    else
      costs[op->getResult(0)] = cost;
  }

  /// Whether `root` reads an `inout` tensor anywhere but at the element being stored.
  static bool readsAcross(Value root) {
    auto isKept = [](Value v) { return !v.getDefiningOp() || isCollective(v.getDefiningOp()); };
    SmallVector<Value> across;
    row::coneOf(root, [&](Value v) {
      bool stops =
          isKept(v) || !(isElementwise(v.getDefiningOp()) || v.getDefiningOp<row::LoadOp>());
      if (stops)
        across.push_back(v);
      return stops;
    });
    return llvm::any_of(row::coneOf(across, isKept), [](Operation *op) {
      auto load = dyn_cast<row::LoadOp>(op);
      return load && load.getTensor().getRole() == row::Role::InOut;
    });
  }

  /// An update in place comes last, and must then read only the element that it overwrites.
  void orderStores() {
    auto stores = llvm::to_vector(stage.getRegion().getOps<row::StoreOp>());
    auto isUpdate = [](row::StoreOp op) { return op.getTensor().getRole() == row::Role::InOut; };
    if (llvm::none_of(stores, isUpdate))
      return;
    for (row::StoreOp store : stores) {
      bool across = readsAcross(store.getValue());
      if (across && isUpdate(store))
        forced.insert(store.getValue());
      if (!across || isUpdate(store))
        store->setAttr(lastAttribute, UnitAttr::get(store.getContext()));
    }
  }

  /// Users come before the values that they read, so every reading is known in time.
  void visit(Block &block) {
    for (Operation &op : llvm::reverse(block)) {
      Readings own;
      if (auto repeat = dyn_cast<row::RepeatOp>(op)) {
        assignCarried(repeat);
        visit(*repeat.getBody());
      } else if (auto store = dyn_cast<row::StoreOp>(op)) {
        // Stores of one size share a loop.
        own[2 * row::sizeOf(store) + (op.hasAttr(lastAttribute) ? 1 : 0)] = {};
      } else if (op.getNumResults() == 1) {
        if (HomeAttr home = choose(op.getResult(0)))
          op.setAttr(homesAttribute, ArrayAttr::get(op.getContext(), home));
        else
          own = std::move(readings[op.getResult(0)]);
      }
      if (own.empty())
        own[nextReading++] = {};
      passOn(&op, own);
    }
  }

  void passOn(Operation *op, const Readings &own) {
    bool isInline = op->getNumResults() == 1 && !isCollective(op);
    for (Value input : llvm::SmallSetVector<Value, 4>(op->operand_begin(), op->operand_end())) {
      for (auto [id, reading] : own) {
        if (input.getParentBlock() != op->getBlock()) {
          reading = {reading.share * 8, reading.copies, false};
        }
        if (!isElementwise(op) && !isa<row::StoreOp, row::YieldOp, row::RepeatOp>(op)) {
          id = nextReading++;
          reading.isElementwise = false;
          if (auto reduce = dyn_cast<ReduceOp>(op))
            reading.copies *= isInline ? reduce.getLength() : 1;
          else if (isa<row::TopKOp, row::BestOp>(op))
            reading.share *= passesOver(op);
          else if (!isa<row::ConcatOp>(op))
            reading.share *= static_cast<double>(row::sizeOf(op->getResult(0))) /
                             static_cast<double>(row::sizeOf(input));
        }
        readings[input][id] = reading;
      }
    }
  }

  double passesOver(Operation *selection) const {
    if (!usesPickLists(selection, machine))
      return 1 + static_cast<double>(row::shapeOf(selection->getResult(0)).back());
    return isa<row::BestOp>(selection) ? 1 : 2;
  }

  HomeAttr choose(Value value) {
    Operation *op = value.getDefiningOp();
    if (isCollective(op))
      return homeOfCollective(op);
    const Readings &all = readings[value];
    int64_t size = row::sizeOf(value);
    int64_t cost = costs.lookup(value).instructions;
    double reads = 0;
    int64_t copies = 0;
    bool isRearranged = all.size() > 1;
    for (const Reading &reading : llvm::make_second_range(all)) {
      reads += reading.share;
      copies += reading.copies;
      isRearranged |= !reading.isElementwise;
    }
    if (forced.contains(value))
      return anyHome(value);
    if (cost == 0 || isa<row::ViewOp>(op) || size > 1 << 20)
      return nullptr;
    if (auto reduce = dyn_cast<ReduceOp>(op))
      copies *= reduce.getLength();
    if (copies > mostCopies)
      return anyHome(value);
    if (machine.isReadable() && op->hasAttr(row::nameAttribute) && fitsLocal(value) && size <= 1024)
      return anyHome(value);
    if (isSmall(value))
      return isRearranged ? anyHome(value) : nullptr;

    // Written-out loops find an element that they have already computed in its register.
    bool staysInRegisters = size <= stage.getLanes() * unrollLimit(machine) && reads <= 4;
    double waste = static_cast<double>(cost) * (reads - 1);
    // Reference code would rather be slow than ask for a large workspace.
    double worthWorkspace = machine.isReadable() ? 5000 : 100;
    return !staysInRegisters && waste > (fitsLocal(value) ? 8 : worthWorkspace) ? anyHome(value)
                                                                                : nullptr;
  }

  HomeAttr homeOfCollective(Operation *op) {
    Value value = op->getResult(0);
    if (auto reduce = dyn_cast<ReduceOp>(op); reduce && reduce.getWays() == 0)
      return anyHome(value);
    bool isOneRow = isa<ReduceOp>(op) ? row::sizeOf(value) == 1
                                      : row::sizeOf(value) == row::shapeOf(value).back() &&
                                            usesPickLists(op, machine);
    return isOneRow ? HomeAttr::get(op->getContext(), Place::Lanes, 1) : inMemory(value);
  }

  /// Exchanges between lanes would lengthen every round of a repeat, so each lane keeps it all.
  void assignCarried(row::RepeatOp repeat) {
    int64_t total = 0;
    for (Value result : repeat.getResults())
      total += row::sizeOf(result);
    if (total <= mostReplicated)
      replicated.insert(repeat.getBody());
    SmallVector<Attribute> homes;
    for (int copy = 0; copy < 2; ++copy)
      for (Value argument : repeat.getBody()->getArguments())
        homes.push_back(anyHome(argument));
    repeat->setAttr(homesAttribute, ArrayAttr::get(repeat.getContext(), homes));
  }

  int64_t lanesFor(Value value) const {
    if (replicated.contains(value.getParentBlock()) && row::sizeOf(value) <= mostReplicated)
      return 1;
    return std::min({static_cast<int64_t>(llvm::PowerOf2Ceil(row::sizeOf(value))), stage.getLanes(),
                     machine.subgroup});
  }

  bool isSmall(Value value) const {
    if (machine.isReadable())
      return row::sizeOf(value) <= 1;
    // A CPU reads memory sooner than it picks among many vectors.
    int64_t lanes = lanesFor(value);
    return row::sizeOf(value) <=
           std::max(machine.isGpu() || lanes == 1 ? mostReplicated : 0, 2 * lanes);
  }

  HomeAttr anyHome(Value value) {
    return isSmall(value) ? HomeAttr::get(value.getContext(), Place::Lanes, lanesFor(value))
                          : inMemory(value);
  }

  int64_t bytesOf(Value value) const {
    int64_t bytes = row::sizeOf(value) * row::byteWidth(ranges.storageFor(value));
    return static_cast<int64_t>(llvm::alignTo(bytes, 16));
  }

  bool fitsLocal(Value value) const { return bytesOf(value) * tokens <= budget.localBytesLeft; }

  HomeAttr inMemory(Value value) {
    if (fitsLocal(value)) {
      budget.localBytesLeft -= bytesOf(value) * tokens;
      return HomeAttr::get(value.getContext(), Place::Local, bytesOf(value));
    }
    auto home = HomeAttr::get(value.getContext(), Place::Workspace, budget.workspaceBytesPerToken);
    budget.workspaceBytesPerToken += bytesOf(value);
    return home;
  }

  mutable StageOp stage;
  const Machine &machine;
  MemoryBudget &budget;
  row::IntegerRanges ranges;
  int64_t tokens;
  DenseMap<Value, Cost> costs;
  DenseMap<Value, Readings> readings;
  DenseSet<Value> forced;
  DenseSet<Block *> replicated;
  uint64_t nextReading = uint64_t{1} << 40;
};

} // namespace

void assignHomes(StageOp stage, const Machine &machine, MemoryBudget &budget) {
  HomeAssigner(stage, machine, budget).run();
}

} // namespace kgen::plan
