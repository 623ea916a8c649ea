#include "codegen/cost/Demand.h"

#include "dialects/plan/Transforms/Layouts.h"
#include "dialects/plan/Transforms/Workload.h"
#include "dialects/row/Transforms/Graph.h"

using namespace mlir;
using llvm::divideCeilSigned;

namespace kgen::codegen {
namespace {

constexpr double lineBytes = 128;
/// That work out how many turns a loop of run-time length takes.
constexpr double liveLoopInstructions = 30;

bool isSlow(Operation *op) { return isa<row::MapOp>(op) && plan::costOf(op) >= slowCost; }

/// A lane's turns over some elements.
struct Loop {
  Loop(int64_t elements, int64_t lanes, int64_t vector, int64_t rounds = 1)
      : vector(vector), turns(rounds * divideCeilSigned(elements, lanes * vector)) {}
  int64_t vector;
  int64_t turns;
  int64_t mostTurns = 0; ///< If the length is known only at run time.
  double elements() const { return static_cast<double>(vector * turns); }
};

class Counter {
public:
  explicit Counter(plan::StageOp stage)
      : stage(stage), target(plan::targetOf(stage)), lanes(stage.getLanes()),
        sharers(stage.getSharers()), work(stage) {}

  Demand run() {
    count(*stage.getBody(), 1);
    int64_t pieces = usualPieces();
    auto rounds = static_cast<double>(
        stage.getPieces() > 1 ? divideCeilSigned(pieces, stage.getTogether() * stage.getParts())
                              : 1);
    for (double *each : {&demand.instructions, &demand.slowInstructions, &demand.ranking,
                         &demand.narrowings, &demand.scattered, &demand.accesses,
                         &demand.extraLines, &demand.waits, &demand.exchanges, &demand.barriers})
      *each *= rounds;

    auto teams = static_cast<double>(pieces * sharers);
    demand.bytesAgain *= teams;
    for (auto [tensor, touched] : touchedByTeam) {
      double whole = bytesOf(tensor, static_cast<double>(tensor.getElementCount())) /
                     (tensor.getLengths() ? plan::mostOverUsual : 1);
      double first =
          tensor.getExtent() == row::Extent::Shared ? 0 : std::min(touched * teams, whole);
      demand.addBytes(tensor, first, true);
      demand.cachedBytes += touched * teams - first;
      demand.sharedBytes += tensor.getExtent() == row::Extent::Shared ? whole : 0;
    }
    int64_t busy =
        stage.getLivePieces() ? divideCeilSigned(pieces, stage.getTogether()) : busySharers;
    if (busy > 0)
      demand.busyShare =
          std::min(static_cast<double>(busy) / static_cast<double>(stage.getParts()), 1.0);
    countLeastOperations();
    demand.grid = plan::gridOf(stage);
    demand.threads = plan::threadsOf(stage);
    return demand;
  }

private:
  int64_t usualPieces() const {
    return divideCeilSigned(stage.getPieces(), stage.getLivePieces() ? plan::mostOverUsual : 1);
  }

  void countLeastOperations() {
    DenseSet<Operation *> inPieces;
    for (Operation &op : *stage.getBody()) {
      bool isCut = isa<row::PieceOp>(op) || llvm::any_of(op.getOperands(), [&](Value input) {
                     return inPieces.contains(input.getDefiningOp());
                   });
      if (isCut)
        inPieces.insert(&op);
      auto repeat = dyn_cast<row::RepeatOp>(op);
      plan::Workload own(&op);
      double count = static_cast<double>(own.operations * (isCut ? usualPieces() : 1) *
                                         (repeat ? static_cast<int64_t>(repeat.getCount()) : 1)) /
                     (work.stopsShort && !stage.getLivePieces() ? plan::mostOverUsual : 1);
      demand.operations += count;
      demand.slowOperations += isSlow(&op) ? count : 0;
      demand.rankingOperations += own.selects ? count : 0;
    }
  }

  void count(Block &block, double times) {
    llvm::MapVector<int64_t, SmallVector<Operation *>> sweeps;
    for (Operation &op : block) {
      if (auto repeat = dyn_cast<row::RepeatOp>(op))
        count(*repeat.getBody(), times * static_cast<double>(repeat.getCount()));
      else if (isa<row::StoreOp>(op))
        sweeps[row::sizeOf(op.getOperand(0))].push_back(&op);
      else if (isa<row::YieldOp>(op) && op.getNumOperands() > 0)
        sweeps[row::sizeOf(op.getOperand(0))].push_back(&op);
      else if (auto reduce = dyn_cast<plan::ReduceOp>(op); reduce && !reduce.isShort())
        addReduction(reduce, times);
      else if (plan::isCollective(&op))
        addSelection(&op, times);
    }
    for (const auto &[size, stores] : sweeps) {
      int64_t vector =
          plan::fitVector(stage.getVector(), size, size, std::min(lanes, target.getSubgroup()));
      auto store = dyn_cast<row::StoreOp>(stores.front());
      bool isLive = store && !row::boundsOf(store).empty();
      Loop loop(isLive ? work.usual(size) : size, lanes * sharers, vector);
      if (isLive) {
        loop.mostTurns = Loop(size, lanes * sharers, vector).turns;
        busySharers = std::max(busySharers, divideCeilSigned(work.usual(size), lanes * vector));
      }
      addStep(stores, loop, sharers, times);
    }
  }

  void addReduction(plan::ReduceOp op, double times) {
    int64_t results = row::sizeOf(op.getInput()) / op.getLength();
    int64_t across = std::clamp<int64_t>(op.getAccumulators(), 1, lanes);
    if (results * target.getSubgroup() >= lanes)
      across = std::min(across, target.getSubgroup());
    int64_t rounds = divideCeilSigned(results, lanes / across);
    Loop loop(op.getLive() ? work.usual(op.getLength()) : op.getLength(), across, op.getVector(),
              rounds);
    if (op.getLive())
      loop.mostTurns = Loop(op.getLength(), across, op.getVector(), rounds).turns;
    addStep({op}, loop, 1, times);

    // Rows that are written out exchange their sums side by side.
    double folds = times * std::log2(std::min(across, target.getSubgroup()));
    demand.exchanges += folds * static_cast<double>(divideCeilSigned(rounds, 4));
    demand.instructions += 2 * folds * static_cast<double>(rounds);
    if (across > target.getSubgroup()) {
      demand.barriers += times * static_cast<double>(rounds) * (across > 256 ? 2 : 1);
      demand.accesses +=
          times * static_cast<double>(rounds * (across > 256 ? 2 : across / target.getSubgroup()));
    } else if (results > 1) {
      demand.barriers += times;
    }
  }

  /// Also a tally, which has no picks.
  void addSelection(Operation *op, double times) {
    bool picks = !isa<row::TallyOp>(op);
    int64_t size = row::sizeOf(op->getOperand(0));
    int64_t length = picks ? row::shapeOf(op->getOperand(0)).back() : work.usual(size);
    int64_t across =
        picks ? std::min<int64_t>(
                    {lanes, target.getSubgroup(),
                     static_cast<int64_t>(llvm::PowerOf2Ceil(divideCeilSigned(length, 4)))})
              : lanes;
    int64_t rounds = picks ? divideCeilSigned(size / length, lanes / across) : 1;
    Loop loop(length, across, plan::fitVector(stage.getVector(), length, size, across), rounds);
    addStep({op}, loop, 1, times);

    double k = picks ? static_cast<double>(row::shapeOf(op->getResult(0)).back()) : 0;
    // A whole subgroup finds its best in one exchange. Where a team has several, none may rank.
    double folds = across == target.getSubgroup() ? 2 : std::log2(across);
    double crowding = lanes > target.getSubgroup() ? std::min(k, loop.elements()) : 2;
    double own = times * (loop.elements() * (3 + std::log2(k + 1)) +
                          static_cast<double>(rounds) * k * (6 + 3 * folds + 2 * crowding));
    demand.instructions += own;
    demand.ranking += own;
    demand.steps.back().instructions += own;
    demand.exchanges += times * static_cast<double>(rounds) * k * folds;
  }

  /// The elements of each op that a lane computes for `roots`, in the order of their block.
  llvm::MapVector<Operation *, double> elementsFor(ArrayRef<Operation *> roots, Loop loop,
                                                   int64_t takers) const {
    llvm::MapVector<Operation *, double> elements;
    DenseMap<Operation *, std::pair<double, double>> asked; // In all, and the most by one reader.
    auto ask = [&](Value value, double count) {
      if (Operation *op = value.getDefiningOp(); op && !plan::isCollective(op))
        asked[op] = {asked[op].first + count, std::max(asked[op].second, count)};
    };
    for (Operation *root : roots)
      for (Value input : root->getOperands())
        ask(input, loop.elements());
    for (Operation *op = roots.back(); (op = op->getPrevNode());) {
      auto found = asked.find(op);
      if (found == asked.end())
        continue;
      auto [total, most] = found->second;
      int64_t size = row::sizeOf(op->getResult(0));
      double share = static_cast<double>(size) / static_cast<double>(takers);
      // The rows of a mix are swept together, and each element that they read is computed once.
      double count = std::min(
          total,
          std::max(2 * share > loop.elements() ? std::min(most, loop.elements()) : most, share));
      // A short value is computed once and kept.
      if (size <= 2 * target.getSubgroup() && !isa<row::ViewOp, row::LoadOp>(op))
        count = std::min(count, static_cast<double>(
                                    divideCeilSigned(size, std::min(lanes, target.getSubgroup()))));
      // So is a costly one that is used over and over.
      else if (size <= target.getNarrowLimit() && plan::costOf(op) > 2 && stage.getPieces() == 1 &&
               count > 2 * share)
        count = std::ceil(share);
      elements[op] = count;
      if (auto reduce = dyn_cast<plan::ReduceOp>(op))
        count *= static_cast<double>(reduce.getLength());
      else if (auto view = dyn_cast<row::ViewOp>(op); view && row::sizeOf(view.getInput()) == 1)
        count = 1;
      else if (view && !view.getStrides().empty() && view.getStrides().back() == 0)
        count = std::ceil(count / static_cast<double>(loop.vector));
      for (Value input : op->getOperands())
        ask(input, isa<row::LookupOp>(op) ? std::min(count, static_cast<double>(row::sizeOf(input)))
                                          : count);
    }
    return elements;
  }

  void addStep(ArrayRef<Operation *> roots, Loop loop, int64_t groups, double times) {
    // A written-out loop finds in registers what an earlier one has computed.
    bool isWrittenOut = loop.elements() <= static_cast<double>(stage.getUnrollAttr().getWhole());
    int64_t rounds = divideCeilSigned(loop.turns, stage.getUnrollAttr().getBy());
    if (loop.mostTurns > 0) {
      int64_t leading = stage.getLeading() > 1 || loop.mostTurns == 1
                            ? std::min(stage.getLeading(), loop.mostTurns)
                            : 0;
      isWrittenOut &= loop.turns <= leading;
      rounds =
          (leading > 0 ? 1 : 0) + divideCeilSigned(std::max<int64_t>(loop.turns - leading, 0), 2);
      loop.turns = std::max(loop.turns, leading);
      demand.instructions += times * (leading == loop.mostTurns ? 0 : liveLoopInstructions);
    }
    Step step{row::placeOf(roots.front())};
    bool loads = false, loadsLate = false;
    double slow = 0;
    for (auto [op, count] : elementsFor(roots, loop, lanes * groups)) {
      bool isKnown = isWrittenOut && inRegisters.lookup(op) >= count;
      if (isWrittenOut)
        inRegisters[op] = std::max(inRegisters[op], count);
      if (isKnown) {
        demand.keptValues = std::max(demand.keptValues, std::min(count, loop.elements()));
        continue;
      }
      auto cost = static_cast<double>(plan::costOf(op));
      (isSlow(op) ? slow : step.instructions) += times * cost * count;
      loadsLate |= isa<row::LookupOp, row::GatherOp, row::TakeOp>(op);
      if (isa<row::GatherOp, row::TakeOp>(op))
        demand.scattered += times * count;
      if (auto round = dyn_cast<row::RoundOp>(op);
          round && round.getStorage() == row::Storage::F8E4M3)
        demand.narrowings += times * count;
      if (isa<row::LoadOp, row::LookupOp>(op)) {
        loads = true;
        addAccess(op, count, loop, isWrittenOut, step);
      }
    }
    for (Operation *root : roots) {
      step.instructions += times * loop.elements();
      if (isa<row::StoreOp>(root))
        addAccess(root, loop.elements(), loop, false, step);
    }
    demand.instructions += step.instructions;
    demand.slowInstructions += slow / slowCost;
    demand.bytesAgain += step.bytesAgain;
    step.instructions += slow;
    demand.steps.push_back(step);

    // The loads of all written-out loops start together.
    if (loads && !isWrittenOut)
      demand.waits += static_cast<double>(rounds);
    else if (loads && !std::exchange(hasWaited, true))
      demand.waits += 1;
    demand.waits += loadsLate ? 0.5 : 0;
  }

  void addAccess(Operation *op, double count, Loop loop, bool isHeld, Step &step) {
    auto tensor = op->getAttrOfType<row::TensorAttr>("tensor");
    if (tensor.getExtent() == row::Extent::Scalar)
      return;
    double each = bytesOf(tensor, 1);
    int64_t aligned = std::gcd(tensor.getElementCount(), loop.vector);
    double width =
        std::min(each * static_cast<double>(aligned), static_cast<double>(target.getAccessBytes()));
    double accesses = std::ceil(count * each / width);
    demand.accesses += accesses;
    if (tensor.getExtent() != row::Extent::Shared && accesses > 1 && lanes < target.getSubgroup())
      demand.extraLines += accesses * static_cast<double>(target.getSubgroup()) *
                           std::max(1 / static_cast<double>(lanes) - width / lineBytes, 0.0);
    step.instructions += each < 4 ? count * (isa<row::StoreOp>(op) ? 1 / each : 1) : 0;
    if (isa<row::StoreOp>(op) && tensor.getStorage() == row::Storage::F8E4M3)
      demand.narrowings += count;
    demand.heldWords +=
        isHeld ? count * std::min(std::max(each, 4 / static_cast<double>(aligned)), 4.0) / 4 : 0;

    int64_t size = work.usual(row::sizeOf(op->getResult(0)));
    double touched = each * std::min(count * static_cast<double>(lanes), static_cast<double>(size));
    if (isa<row::StoreOp, row::LookupOp>(op)) {
      bool stores = isa<row::StoreOp>(op);
      double bytes = each * static_cast<double>(size * (stores ? usualPieces() : 1));
      demand.addBytes(tensor, bytes, false);
      if (stores && tensor.getRole() == row::Role::Out && !stage.streams(tensor))
        demand.cachedStores += bytes;
      return;
    }
    double &before = touchedByTeam[tensor];
    step.bytesAgain += tensor.getExtent() == row::Extent::PerToken ? std::min(before, touched) : 0;
    before = std::max(before, touched);
  }

  mutable plan::StageOp stage;
  plan::TargetAttr target;
  int64_t lanes;
  int64_t sharers; ///< Groups that share each store.
  plan::Workload work;
  Demand demand;
  llvm::MapVector<row::TensorAttr, double> touchedByTeam;
  DenseMap<Operation *, double> inRegisters;
  int64_t busySharers = 0; ///< Those that a store of run-time length usually reaches.
  bool hasWaited = false;
};

} // namespace

double bytesOf(row::TensorAttr tensor, double elements) {
  return elements * static_cast<double>(row::byteWidth(tensor.getStorage()));
}

void Demand::addBytes(row::TensorAttr tensor, double count, bool isRead) {
  bytes += count;
  if (tensor.getRole() == row::Role::Workspace)
    workspaceBytes += count;
  else if (isRead)
    bytesRead[tensor] += count;
}

Demand demandOf(plan::StageOp stage) { return Counter(stage).run(); }

} // namespace kgen::codegen
