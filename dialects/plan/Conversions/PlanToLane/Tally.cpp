#include "dialects/plan/Conversions/PlanToLane/Tally.h"

#include "dialects/plan/Conversions/PlanToLane/CyclicLoop.h"
#include "dialects/plan/Conversions/PlanToLane/Math.h"

using namespace mlir;

namespace kgen::lane {
namespace {

class Tally {
public:
  Tally(Evaluator &e, plan::TallyOp op, const MemoryView &bins)
      : e(e), b(e.b), op(op), bins(bins), lanes(op->getParentOfType<plan::StageOp>().getLanes()),
        lane(b.threadField(1, lanes)) {}

  void run() {
    clear();
    if (op.getMatters())
      return addRunsThatMatter();
    constexpr int64_t mostTogether = 16;
    int64_t size = row::sizeOf(op.getIds());
    int64_t together = std::min(llvm::divideCeilSigned(size, lanes), mostTogether);
    b.loop(llvm::divideCeilSigned(size, together * lanes), {}, [&](const Index &round) {
      SmallVector<Clamped> items;
      for (int64_t i = 0; i < together; ++i)
        items.push_back(b.clamp((round * together + i) * lanes + lane, size));
      add(items);
    });
  }

private:
  void clear() {
    int64_t vector = std::gcd(bins.size, 16 / row::byteWidth(bins.storage));
    Values zeros(vector, b.constant(storedType(b.getContext(), bins.storage), 0));
    CyclicLoop{bins.size / vector, lane, lanes}.forEach(b, {}, [&](const Clamped &item) {
      bins.write(b, item.index * vector, zeros, item.isValid);
    });
    b.flushStores();
    auto memory = cast<plan::MemoryAttr>(op.getInto().getType().getMemorySpace());
    if (!b.has(Feature::Lockstep))
      b.barrier(plan::scopeOf(op->getParentOfType<plan::StageOp>()),
                memory.getOffset().has_value());
  }

  /// A load cannot pass an addition, so all of them come first.
  void add(ArrayRef<Clamped> items) {
    bool defersTerms = op.getTerms() && op.getMatters();
    SmallVector<std::pair<Clamped, Value>> entries;
    for (const Clamped &item : items) {
      Clamped bin = e.check(op.getIds(), item.index, bins.size);
      bin.isValid = b.both(bin.isValid, item.isValid);
      entries.emplace_back(bin, op.getTerms() && !defersTerms ? termAt(item.index) : b.i32(1));
    }
    for (auto [item, entry] : llvm::zip(items, entries)) {
      auto [bin, term] = entry;
      if (!defersTerms) {
        bins.accumulate(b, bin.index, term, bin.isValid);
        continue;
      }
      // Where most runs do not matter, most ids do not either.
      b.branch(isAny(bin.isValid), [&] {
        // What depends on an index that is made here stays here.
        Index own = b.indexOf(b.select(bin.isValid, b.valueOf(item.index), 0), item.index.most());
        bins.accumulate(b, bin.index, termAt(own), bin.isValid);
      });
    }
  }

  Value termAt(const Index &index) { return e.at(op.getTerms(), index); }

  /// Each lane marks those of its runs in a word, and then takes them while any lane has one left.
  void addRunsThatMatter() {
    int64_t runs = row::sizeOf(op.getMatters()), length = row::sizeOf(op.getIds()) / runs;
    int64_t perWord = std::min<int64_t>(llvm::divideCeilSigned(runs, lanes), 32);
    b.loop(llvm::divideCeilSigned(runs, perWord * lanes), {}, [&](const Index &number) {
      Index first = number * (perWord * lanes) + lane;
      Value word = b.i32(0);
      for (int64_t bit = 0; bit < perWord; ++bit) {
        Clamped run = b.clamp(first + bit * lanes, runs);
        Value matters = b.both(run.isValid, e.at(op.getMatters(), run.index));
        word = b.bitOr(word, b.select(matters, b.i32(static_cast<int32_t>(1U << bit)), b.i32(0)));
      }
      b.branch(isAny(b.ne(word, 0)), [&] {
        b.doWhile({word}, [&](Values left) -> Values {
          Value hasOne = b.ne(left[0], 0);
          Value own = b.add(b.valueOf(first), b.mul(lowestBit(b, left[0]), lanes));
          Index run = b.indexOf(b.select(hasOne, own, 0), runs - 1);
          SmallVector<Clamped> items;
          for (int64_t i = 0; i < length; ++i)
            items.push_back({run * length + i, hasOne});
          add(items);
          Value rest = b.bitAnd(left[0], b.sub(left[0], 1));
          return {rest, isAny(b.ne(rest, 0))};
        });
      });
    });
  }

  Value isAny(Value holds) {
    return b.subgroup() > 1 ? AnyOp::create(b, holds.getType(), holds) : holds;
  }

  Evaluator &e;
  Builder &b;
  plan::TallyOp op;
  const MemoryView &bins;
  int64_t lanes;
  Index lane;
};

} // namespace

void lowerTally(Evaluator &e, plan::TallyOp op, const MemoryView &bins) {
  Tally(e, op, bins).run();
}

} // namespace kgen::lane
