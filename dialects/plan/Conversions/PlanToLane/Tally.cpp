#include "dialects/plan/Conversions/PlanToLane/Tally.h"

#include "dialects/plan/Conversions/PlanToLane/CyclicLoop.h"
#include "dialects/plan/Conversions/PlanToLane/Math.h"

using namespace mlir;

namespace kgen::lane {
namespace {

constexpr int64_t wordBits = 32;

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

  /// Its place among the bins, if it has one.
  Clamped binOf(const Clamped &item) {
    Clamped bin = e.check(op.getIds(), item.index, bins.size);
    return {bin.index, b.both(bin.isValid, item.isValid)};
  }

  /// A load cannot pass an addition, so all of them come first.
  void add(ArrayRef<Clamped> items) {
    SmallVector<std::pair<Clamped, Value>> entries;
    for (const Clamped &item : items)
      entries.emplace_back(binOf(item), op.getTerms() ? e.at(op.getTerms(), item.index) : b.i32(1));
    for (const auto &[bin, term] : entries)
      bins.accumulate(b, bin.index, term, bin.isValid);
  }

  /// Each lane marks those of `count` things that it wants, and all take theirs while any has one.
  void forEachWanted(int64_t count, function_ref<Value(int64_t)> isWanted,
                     function_ref<void(Value number, Value isThere)> take) {
    Value marks = b.i32(0);
    for (int64_t bit = 0; bit < count; ++bit)
      marks =
          b.bitOr(marks, b.select(isWanted(bit), b.i32(static_cast<int32_t>(1U << bit)), b.i32(0)));
    b.branch(isAny(b.ne(marks, 0)), [&] {
      b.doWhile({marks}, [&](Values left) -> Values {
        Value isThere = b.ne(left[0], 0);
        take(b.select(isThere, lowestBit(b, left[0]), 0), isThere);
        Value rest = b.bitAnd(left[0], b.sub(left[0], 1));
        return {rest, isAny(b.ne(rest, 0))};
      });
    });
  }

  void addRun(const Index &first, int64_t length, Value isThere) {
    SmallVector<Clamped> items;
    for (int64_t i = 0; i < length; ++i)
      items.push_back({first + i, isThere});
    if (!op.getTerms() || length > wordBits)
      return add(items);
    // Terms are costly, and where most runs do not matter, most ids are in no bin either.
    forEachWanted(
        length, [&](int64_t i) { return binOf(items[i]).isValid; },
        [&](Value i, Value hasBin) { add({{first + b.indexOf(i, length - 1), hasBin}}); });
  }

  void addRunsThatMatter() {
    int64_t runs = row::sizeOf(op.getMatters()), length = row::sizeOf(op.getIds()) / runs;
    int64_t perWord = std::min(llvm::divideCeilSigned(runs, lanes), wordBits);
    b.loop(llvm::divideCeilSigned(runs, perWord * lanes), {}, [&](const Index &word) {
      Index first = word * (perWord * lanes) + lane;
      auto matters = [&](int64_t turn) {
        Clamped run = b.clamp(first + turn * lanes, runs);
        return b.both(run.isValid, e.at(op.getMatters(), run.index));
      };
      forEachWanted(perWord, matters, [&](Value turn, Value isThere) {
        Value run = b.select(isThere, b.add(b.valueOf(first), b.mul(turn, lanes)), 0);
        addRun(b.indexOf(run, runs - 1) * length, length, isThere);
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
