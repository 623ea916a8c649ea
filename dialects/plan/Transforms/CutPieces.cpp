// A team that has a whole token must finish all its reductions before it stores anything. Where the
// rows have nothing to do with each other, each gets a small team, which needs no other.

#include "dialects/plan/Transforms/Passes.h"
#include "dialects/plan/Transforms/Slicer.h"
#include "dialects/plan/Transforms/Workload.h"
#include "dialects/row/Transforms/Passes.h"

#include "llvm/ADT/EquivalenceClasses.h"

#include <numeric>

using namespace mlir;

namespace kgen::plan {
#define GEN_PASS_DEF_CUTPIECES
#include "dialects/plan/Transforms/Passes.h.inc"

namespace {

/// A lane then has a whole vector, of whatever type.
constexpr int64_t shortestPiece = 16;
/// Of a row that is updated in place and not reduced: what one group takes, and else each piece.
constexpr int64_t longestUpdate = 8192, updatedPiece = 512;

using Stores = SmallVector<row::StoreOp>;

/// Elements that the op joins, if it is a reduction, a selection or a loop.
int64_t joinedBy(Operation *op) {
  int64_t most = 0;
  if (isa<ReduceOp>(op) || isCollective(op))
    for (Value input : row::inputsOf(op))
      most = std::max(most, row::sizeOf(input));
  return most;
}

row::TensorAttr tensorOf(Operation *op) { return op->getAttrOfType<row::TensorAttr>("tensor"); }

bool isInOut(Operation *op) { return tensorOf(op) && tensorOf(op).getRole() == row::Role::InOut; }

/// Whether its pieces would be other parts of a table than those that are read.
bool crossesLookups(row::StoreOp store) {
  return isInOut(store) && !coversOneRow(store, row::sizeOf(store)) &&
         llvm::any_of(store->getBlock()->getOps<row::LookupOp>(),
                      [&](row::LookupOp op) { return op.getTensor() == store.getTensor(); });
}

llvm::SetVector<Operation *> opsOf(ArrayRef<row::StoreOp> stores) {
  SmallVector<Value> roots;
  for (row::StoreOp store : stores)
    llvm::append_range(roots, store.getOperands());
  auto ops = row::coneOf(roots);
  ops.insert_range(stores);
  return ops;
}

class Cutter {
public:
  explicit Cutter(row::KernelOp kernel)
      : kernel(kernel), large(targetOf(kernel).getNarrowLimit() / 2) {}

  void run() {
    for (const Stores &stores : families())
      if (int64_t pieces = choosePieces(stores); pieces > 1)
        cut(stores, pieces);
  }

private:
  /// Stores of one launch stay together if they read the same long row, or touch the same `inout`.
  SmallVector<Stores> families() {
    llvm::EquivalenceClasses<Operation *> classes;
    DenseMap<std::tuple<Attribute, Attribute, int64_t>, Operation *> firstUsers;
    for (auto store : kernel.getOps<row::StoreOp>()) {
      classes.insert(store);
      auto ops = opsOf(store);
      // The results of a long row's pieces are cut as those are, and an output seldom can be.
      int64_t padded = store.getTensor().getRole() == row::Role::Workspace
                           ? std::ranges::max(llvm::map_to_vector(ops, joinedBy))
                           : 0;
      for (Operation *op : ops) {
        bool isLongRow = isa<row::LoadOp>(op) &&
                         tensorOf(op).getExtent() == row::Extent::PerToken &&
                         tensorOf(op).getElementCount() > large;
        if (isLongRow || isInOut(op))
          classes.unionSets(firstUsers
                                .try_emplace({store->getAttr(row::phaseAttribute), tensorOf(op),
                                              isInOut(op) ? 0 : padded},
                                             store)
                                .first->second,
                            store);
      }
    }
    llvm::MapVector<Operation *, Stores> found;
    for (auto store : kernel.getOps<row::StoreOp>())
      found[classes.getLeaderValue(store)].push_back(store);
    return llvm::to_vector(llvm::make_second_range(found));
  }

  /// As many as there can be, or 1.
  int64_t choosePieces(const Stores &stores) const {
    int64_t most = 0, longest = 0;
    bool readsInOut = false;
    Workload work;
    for (Operation *op : opsOf(stores)) {
      work.add(op);
      readsInOut |= isInOut(op) && !isa<row::StoreOp>(op);
      if (auto store = dyn_cast<row::StoreOp>(op)) {
        auto rowTokens = op->getAttrOfType<IntegerAttr>(row::rowTokensAttribute);
        // One value for each short run of a run-time length is a plain sweep, with fewer idle
        // groups.
        bool isSweep = store.getTensor().getRole() == row::Role::Workspace &&
                       store.getTensor().getLengths() &&
                       llvm::none_of(opsOf(store), [](Operation *each) {
                         auto reduce = dyn_cast<ReduceOp>(each);
                         return reduce && !reduce.isShort();
                       });
        bool isOwnRow = !store.getFills() && (!rowTokens || rowTokens.getInt() == 1);
        most = std::gcd(most, isOwnRow && !isSweep ? row::sizeOf(store) : 1);

      } else if (joinedBy(op) > large) {
        most = std::gcd(most, row::sizeOf(op->getResult(0)));
        // Lanes that lie side by side each fold a column of their own, with or without pieces.
        auto reduce = dyn_cast<ReduceOp>(op);
        if (isCollective(op) ||
            row::AroundAxis(row::shapeOf(reduce.getInput()), reduce.getAxis()).inner == 1)
          longest = std::max(longest, joinedBy(op));
      }
    }
    int64_t wanted = longest / shortestPiece;
    // Only pieces let several groups update one token in place.
    if (work.largestCollective <= large && longest == 0 && readsInOut &&
        work.largestStore > longestUpdate)
      wanted = work.largestStore / updatedPiece;
    for (int64_t pieces = std::min(most, wanted); pieces > 1; --pieces)
      if (most % pieces == 0 && suits(stores, pieces, work.operations))
        return pieces;
    return 1;
  }

  bool suits(const Stores &stores, int64_t pieces, int64_t operations) const {
    SmallVector<Value> values, whole;
    int64_t longest = 0;
    for (row::StoreOp store : stores) {
      row::SizeAttr live = row::livePiecesOf(store, pieces);
      if (live != row::livePiecesOf(stores.front(), pieces) ||
          (!live && row::liveOf(row::boundsOf(store), row::sizeOf(store))) ||
          (isInOut(store) && store.getStarts()) || crossesLookups(store))
        return false;
      values.push_back(store.getValue());
      llvm::append_range(whole, store.getIds());
      longest = std::max(longest, row::sizeOf(store) / pieces);
    }
    llvm::append_range(whole, Slicer(values, pieces).wholeValues());

    int64_t repeated = 0;
    for (Operation *op : row::coneOf(whole)) {
      // Another team may have overwritten that already.
      if (joinedBy(op) > large || isInOut(op))
        return false;
      int64_t size = row::sizeOf(op->getResult(0));
      if (isCollective(op))
        repeated += (pieces - 1) * Workload(op).operations;
      else if (costOf(op) > 2) // Anything cheaper would be repeated at each use anyway.
        repeated += costOf(op) * std::max<int64_t>(pieces * std::min(size, longest) - size, 0);
    }
    return 2 * repeated <= operations;
  }

  static void cut(const Stores &stores, int64_t pieces) {
    auto values =
        llvm::map_to_vector(stores, [](row::StoreOp op) -> Value { return op.getValue(); });
    for (auto [op, piece] : llvm::zip(stores, Slicer(values, pieces).build())) {
      row::StoreOp store = op;
      store.getValueMutable().assign(piece);
      store.getResult().setType(row::typeOf(piece));
      store.setPieces(pieces);
    }
  }

  row::KernelOp kernel;
  int64_t large; ///< Elements that are too many for each piece to go through.
};

struct CutPieces : impl::CutPiecesBase<CutPieces> {
  void runOnOperation() override {
    row::removeRedundancy(getOperation());
    getOperation().walk([](row::KernelOp kernel) {
      // A GEMM stores the outputs that it computes anyway, and knows those by their whole values.
      if (kernel.getOps<ContractionOp>().empty())
        Cutter(kernel).run();
    });
  }
};

} // namespace
} // namespace kgen::plan
