#include "dialects/plan/Conversions/PlanToLane/TopK/Marks.h"

#include "dialects/plan/Conversions/PlanToLane/Math.h"
#include "dialects/plan/Conversions/PlanToLane/TopK/Network.h"

using namespace mlir;

namespace kgen::lane {
namespace {

/// The maximum of each strand of `count` turns. NaN counts as -inf.
Values maximaOf(const Row &row, const Index &firstTurn, int64_t count) {
  Builder &b = row.b;
  Values none(row.op.getStrands(), b.f32(-INFINITY));
  return row.scan(firstTurn, count, none, [&](const Row::Run &run, const Values &before) {
    Values most = before;
    for (auto [i, x] : llvm::enumerate(run.values))
      most[i % most.size()] = largerNumber(b, x, most[i % most.size()]);
    for (auto [now, old] : llvm::zip(most, before))
      now = b.select(run.isValid, now, old);
    return most;
  });
}

/// -inf, which lets everything through, if there are too few blocks.
Value threshold(const Row &row) {
  Builder &b = row.b;
  Network network(b, Network::Of::Numbers, row.k);
  int64_t length = row.op.getBlock();
  auto addBlocks = [&](const Index &number, int64_t count, const Values &best) {
    return network.merge(best, network.sort(maximaOf(row, number * length, count)));
  };
  int64_t whole = row.turns.fullTurns() / length;
  bool isWrittenOut = row.op.getUnrollBlocks();
  Values best(isWrittenOut ? 0 : row.k, b.f32(-INFINITY));
  best = b.loop(
      whole, b.getAttr<plan::UnrollAttr>(isWrittenOut ? row.turns.count() : 1, 1), best,
      [&](const Index &number, const Values &soFar) { return addBlocks(number, length, soFar); });
  if (int64_t rest = row.turns.count() - whole * length)
    best = addBlocks(whole, rest, best);
  best = network.mergeLanes(best, row.lanes);
  return std::ssize(best) == row.k ? best.back() : b.f32(-INFINITY);
}

/// NaN is not below any bound, so a row of too few numbers still has k candidates.
Value bitsReaching(Builder &b, const Row::Run &run, Value bound) {
  Value bits = b.i32(0);
  for (auto [i, x] : llvm::enumerate(run.values)) {
    Value isBelow = b.lt(x, bound);
    bits = b.has(Feature::Predication) ? b.select(isBelow, bits, b.bitOr(bits, 1 << i))
                                       : b.bitOr(bits, b.select(isBelow, b.i32(0), 1 << i));
  }
  return b.select(run.isValid, bits, 0);
}

Value anySet(Builder &b, ArrayRef<Value> words) {
  Value all = b.i32(0);
  for (Value word : words)
    all = b.bitOr(all, word);
  return b.ne(all, 0);
}

/// Clears the first set bit, and gives its place. Without one, the place is that of some bit.
Value takeFirstBit(Builder &b, MutableArrayRef<Value> words) {
  Value first = b.i32(0);
  Value before = b.i32(0);
  for (auto [number, word] : llvm::enumerate(words)) {
    Value isFirst = b.eq(first, 0);
    first = b.select(isFirst, word, first);
    before = b.select(isFirst, 32 * number, before);
    word = b.select(isFirst, b.bitAnd(word, b.sub(word, 1)), word);
  }
  return b.select(b.eq(first, 0), 0, b.add(before, lowestBit(b, first)));
}

} // namespace

Marks::Marks(const Row &row) : row(row) {
  Builder &b = row.b;
  Value bound = threshold(row);
  int64_t turnsEach = 32 / row.vector;
  for (int64_t first = 0; first < row.turns.count(); first += turnsEach) {
    auto mark = [&](const Index &turn, const Clamped &item, const Values &word) {
      Row::Run run = row.runAt(item);
      if (row.op.getPadded())
        for (Value &x : run.values)
          x = largerNumber(b, x, b.f32(-INFINITY));
      Value bits = bitsReaching(b, run, bound);
      return Values{b.bitOr(word[0], b.shl(bits, b.valueOf((turn + -first) * row.vector)))};
    };
    int64_t count = std::min(turnsEach, row.turns.count() - first);
    words.push_back(row.turns.run(b, first, count, row.op.getUnrollAttr(), {b.i32(0)}, mark)[0]);
  }
}

Value Marks::count() const {
  Value total = row.b.i32(0);
  for (Value word : words)
    total = row.b.add(total, Value(math::CtPopOp::create(row.b, word)));
  return total;
}

Values Marks::forEach(const Values &carried,
                      function_ref<Values(const Index &, Value, Values)> visit) const {
  Builder &b = row.b;
  Values state = words;
  state.append(carried);
  state = b.doWhile(state, [&](Values values) {
    Values own(ArrayRef(values).drop_front(words.size()));
    values.truncate(words.size());
    Value isValid = anySet(b, values);
    Index id = row.idOf(takeFirstBit(b, values));
    Value goesOn = anySet(b, values);
    values.append(visit(id, isValid, std::move(own)));
    values.push_back(AnyOp::create(b, b.getI1Type(), goesOn));
    return values;
  });
  return Values(ArrayRef(state).drop_front(words.size()));
}

} // namespace kgen::lane
