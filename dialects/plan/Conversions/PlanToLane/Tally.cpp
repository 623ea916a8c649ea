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
    CyclicLoop{row::sizeOf(op.getIds()), lane, lanes}.forEach(
        b, {}, [&](const Clamped &item) { add(item.index, 1, item.isValid); });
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
  void add(const Index &first, int64_t count, Value mask) {
    SmallVector<std::pair<Clamped, Value>> entries;
    for (int64_t i = 0; i < count; ++i)
      entries.emplace_back(e.check(op.getIds(), first + i, bins.size),
                           op.getTerms() ? e.at(op.getTerms(), first + i) : b.i32(1));
    for (const auto &[bin, term] : entries)
      bins.accumulate(b, bin.index, term, b.both(mask, bin.isValid));
  }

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
      b.branch(isAnyLeft(word), [&] {
        b.doWhile({word}, [&](Values left) -> Values {
          Value hasOne = b.ne(left[0], 0);
          Value own = b.add(b.valueOf(first), b.mul(lowestBit(b, left[0]), lanes));
          add(b.indexOf(b.select(hasOne, own, 0), runs - 1) * length, length, hasOne);
          Value rest = b.bitAnd(left[0], b.sub(left[0], 1));
          return {rest, isAnyLeft(rest)};
        });
      });
    });
  }

  Value isAnyLeft(Value word) {
    return b.subgroup() > 1 ? AnyOp::create(b, b.getI1Type(), b.ne(word, 0)) : b.ne(word, 0);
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
