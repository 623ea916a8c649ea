// A value that is not kept is computed again wherever it is read. That fuses chains of ops for
// free, so a value is kept only if it must be, if it is small, or if computing it again would cost
// more.
#include "dialects/plan/Transforms/Passes.h"
#include "dialects/plan/Transforms/Workload.h"
#include "dialects/row/Transforms/Graph.h"
#include "dialects/row/Transforms/IntegerRanges.h"

using namespace mlir;

namespace kgen::plan {
#define GEN_PASS_DEF_CHOOSEKEPTVALUES
#include "dialects/plan/Transforms/Passes.h.inc"

namespace {

/// Bounds on the recursion and on the copies of an op that inlining may cause.
constexpr int64_t deepestChain = 200;
constexpr int64_t mostCopies = 64;

/// One way in which a value is read: a loop, and the index maps between it and the value.
struct Reading {
  double share = 1;   ///< Reads of each element.
  int64_t copies = 1; ///< Times that the code is written out.
  bool isElementwise = true;
};
using Readings = llvm::SmallMapVector<uint64_t, Reading, 2>;

class Chooser {
public:
  Chooser(StageOp stage, const ChooseKeptValuesOptions &options, int64_t &localBytesLeft)
      : stage(stage), options(options), localBytesLeft(localBytesLeft), ranges(stage),
        context(stage.getContext()) {}

  void run() {
    stage.getBody()->walk([&](Operation *op) { measure(op); });
    visit(*stage.getBody());
  }

private:
  struct Cost {
    int64_t instructions = 0;
    int64_t depth = 0; ///< Pointwise ops do not count: a chain of them needs no recursion.
  };

  void measure(Operation *op) {
    if (op->getNumResults() != 1 || isCollective(op) || isa<BufferOp>(op))
      return;
    Cost cost{costOf(op), 1};
    for (Value input : op->getOperands()) {
      Cost below = costs.lookup(input);
      cost.instructions = std::min<int64_t>(cost.instructions + below.instructions, 1000);
      cost.depth =
          std::max(cost.depth, below.depth + (row::isPointwise(op) || isa<ConvertOp>(op) ? 0 : 1));
    }
    if (cost.depth > deepestChain && isElementwise(op) && !isa<ConvertOp>(op) &&
        row::sizeOf(op->getResult(0)) <= 1 << 20)
      op->setAttr(keepAttribute, UnitAttr::get(context));
    else
      costs[op->getResult(0)] = cost;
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
      } else if (op.getNumResults() == 1 && !isa<BufferOp>(op)) {
        if (Attribute place = choose(op.getResult(0)))
          op.setAttr(keepAttribute, ArrayAttr::get(context, place));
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
        auto store = dyn_cast<row::StoreOp>(op);
        if (store ? input != store.getValue()
                  : !isElementwise(op) && !isa<row::YieldOp, row::RepeatOp>(op)) {
          id = nextReading++;
          reading.isElementwise = false;
          if (auto reduce = dyn_cast<ReduceOp>(op))
            reading.copies *= isInline ? reduce.getLength() : 1;
          else if (auto topk = dyn_cast<TopKOp>(op))
            reading.share *= passesOver(topk);
          else if (!isa<row::ConcatOp, row::WindowOp, row::TallyOp>(op))
            reading.share *= static_cast<double>(row::sizeOf(op->getResult(0))) /
                             static_cast<double>(row::sizeOf(input));
        }
        readings[input][id] = reading;
      }
    }
  }

  static double passesOver(TopKOp op) {
    if (op.getMethod() == TopKMethod::Search)
      return 1 + static_cast<double>(op.getK());
    return op.getMethod() == TopKMethod::Merge ? 1 : 2;
  }

  /// Null if the value is not kept.
  Attribute choose(Value value) {
    Operation *op = value.getDefiningOp();
    if (isCollective(op))
      return placeOfCollective(op);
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
    if (op->hasAttr(keepAttribute))
      return anyPlace(value);
    if (cost == 0 || isa<row::ViewOp, row::WindowOp, row::PieceOp, ConvertOp>(op) || size > 1 << 20)
      return nullptr;
    if (auto reduce = dyn_cast<ReduceOp>(op))
      copies *= reduce.getLength();
    if (copies > mostCopies)
      return anyPlace(value);
    if (row::nameOf(op) && fitsLocal(value) && size <= options.mostNamed)
      return anyPlace(value);
    if (isWorthSharing(value))
      return inMemory(value);
    if (isSmall(value))
      return isRearranged ? anyPlace(value) : nullptr;

    // Written-out loops find an element that they have already computed in its register.
    int64_t writtenOut = stage.getUnroll() ? stage.getUnrollAttr().getWhole() : 1;
    bool staysInRegisters = size <= stage.getLanes() * writtenOut && reads <= 4;
    double waste = static_cast<double>(cost) * (reads - 1);
    auto worthwhile = static_cast<double>(fitsLocal(value) ? 8 : options.worthWorkspace);
    return !staysInRegisters && waste > worthwhile ? anyPlace(value) : nullptr;
  }

  /// Each subgroup of a team would compute its own copy of what is held.
  bool isWorthSharing(Value value) const {
    auto reduce = value.getDefiningOp<ReduceOp>();
    return reduce && options.worthSharing > 0 && reduce.getLength() >= options.worthSharing &&
           stage.getLanes() > targetOf(stage).getSubgroup() && isSmall(value) && fitsLocal(value) &&
           value.getParentBlock() == stage.getBody();
  }

  Attribute placeOfCollective(Operation *op) {
    Value value = op->getResult(0);
    if (auto reduce = dyn_cast<ReduceOp>(op); reduce && reduce.getAccumulators() == 0)
      return anyPlace(value);
    if (isa<row::TallyOp>(op))
      return inMemory(value);
    auto topk = dyn_cast<TopKOp>(op);
    int64_t size = row::sizeOf(value);
    if (topk && topk.spreadsResult())
      return LayoutAttr::held(context, size, lanesToSpread(size));
    bool isOneRow =
        topk ? size == topk.getK() && topk.getMethod() != TopKMethod::Search : size == 1;
    return isOneRow ? LayoutAttr::held(context, size, 1) : inMemory(value);
  }

  /// Exchanges between lanes would lengthen every round of a repeat, so each lane keeps it all.
  void assignCarried(row::RepeatOp repeat) {
    int64_t total = 0;
    for (Value result : repeat.getResults())
      total += row::sizeOf(result);
    if (total <= options.mostReplicated)
      replicated.insert(repeat.getBody());
    SmallVector<Attribute> places;
    for (int copy = 0; copy < 2; ++copy)
      for (Value argument : repeat.getBody()->getArguments())
        places.push_back(anyPlace(argument));
    repeat->setAttr(keepAttribute, ArrayAttr::get(context, places));
  }

  int64_t lanesFor(Value value) const {
    if (replicated.contains(value.getParentBlock()) && row::sizeOf(value) <= options.mostReplicated)
      return 1;
    return lanesToSpread(row::sizeOf(value));
  }

  int64_t lanesToSpread(int64_t size) const {
    return std::min({static_cast<int64_t>(llvm::PowerOf2Ceil(size)), stage.getLanes(),
                     targetOf(stage).getSubgroup()});
  }

  bool isSmall(Value value) const {
    int64_t lanes = lanesFor(value);
    return row::sizeOf(value) <= std::max(lanes == 1 ? options.mostReplicated : options.mostSpread,
                                          options.registersEach * lanes);
  }

  Attribute anyPlace(Value value) {
    return isSmall(value) ? LayoutAttr::held(context, row::sizeOf(value), lanesFor(value))
                          : inMemory(value);
  }

  int64_t bytesOf(Value value) const {
    int64_t bytes = row::sizeOf(value) * row::byteWidth(ranges.storageFor(value));
    return static_cast<int64_t>(llvm::alignTo(bytes, 16));
  }

  bool fitsLocal(Value value) const { return bytesOf(value) * stage.getTeams() <= localBytesLeft; }

  Attribute inMemory(Value value) {
    if (fitsLocal(value)) {
      localBytesLeft -= bytesOf(value) * stage.getTeams();
      return MemoryAttr::get(context, std::nullopt);
    }
    auto schedule = stage->getParentOfType<ScheduleOp>();
    int64_t offset = schedule.getWorkspaceBytes();
    schedule.setWorkspaceBytes(offset + bytesOf(value) * stage.getTogether());
    // Lanes past the last token write there too, and two parts would write the same bytes.
    schedule.setTokenMultiple(std::max(schedule.getTokenMultiple(), stage.getTokens()));
    stage.setParts(1);
    return MemoryAttr::get(context, offset);
  }

  mutable StageOp stage;
  const ChooseKeptValuesOptions &options;
  int64_t &localBytesLeft;
  row::IntegerRanges ranges;
  MLIRContext *context;
  DenseMap<Value, Cost> costs;
  DenseMap<Value, Readings> readings;
  DenseSet<Block *> replicated;
  uint64_t nextReading = uint64_t{1} << 40;
};

struct ChooseKeptValues : impl::ChooseKeptValuesBase<ChooseKeptValues> {
  using Base::Base;

  void runOnOperation() override {
    ChooseKeptValuesOptions options{mostReplicated, mostSpread,   registersEach,
                                    mostNamed,      worthSharing, worthWorkspace};
    getOperation().walk([&](LaunchOp launch) {
      int64_t localBytesLeft = targetOf(launch).getLocalBytes();
      if (launch.getClusters() > 0)
        localBytesLeft = targetOf(launch).getUnitBytes();
      if (keepsWorkspaceLocal(launch))
        localBytesLeft -= plan::bytesOf(workspaceTensorsOf(launch));
      launch.walk([&](BufferOp op) {
        if (isa<StageOp>(op->getParentOp()) || launch.getClusters() > 0)
          localBytesLeft -= op.getBytes();
      });
      // A fill has nothing worth keeping, and more rows than the workspace.
      for (auto stage : launch.getOps<StageOp>())
        if (!stage.getFills())
          Chooser(stage, options, localBytesLeft).run();
    });
  }
};

} // namespace
} // namespace kgen::plan
