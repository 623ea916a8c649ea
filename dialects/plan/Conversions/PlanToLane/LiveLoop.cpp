#include "dialects/plan/Conversions/PlanToLane/LiveLoop.h"

using namespace mlir;

namespace kgen::lane {
namespace {

/// Leaves room to round a length up.
unsigned bitsOf(row::SizeAttr length) { return length.getMost() < 1 << 30 ? 32 : 64; }

} // namespace

Value LiveLoop::turns(Builder &b) const {
  unsigned bits = bitsOf(length);
  Value left = b.sub(b.add(b.valueOf(length, bits), span() - 1),
                     b.resizeUnsigned(b.valueOf(firstTaker * vector), bits));
  return b.resize(b.binary<arith::DivUIOp>(left, span()), 32);
}

Values LiveLoop::run(Builder &b, plan::UnrollAttr unroll, Values carried, Body body, Value first,
                     int64_t count) const {
  auto runTurn = [&](const Index &turn, bool isWhole, Values values) {
    SmallVector<Clamped> runs;
    for (int64_t number = 0; number < together; ++number) {
      Index position = ((turn * together + number) * takers + taker) * vector;
      if (isWhole)
        b.assumeBelow(position, length);
      runs.push_back(isWhole ? Clamped{position, nullptr} : b.limit(position, length));
    }
    return body(runs, std::move(values));
  };
  // These need no branch, so their loads can start at once and serve a later loop too.
  int64_t leading = !first && unroll && unroll.getWhole() > 1 ? unroll.getWhole() : 0;
  leading = mostTurns() == 1 ? 1 : std::min(leading, mostTurns());
  for (int64_t turn = 0; turn < leading; ++turn)
    carried = runTurn(turn, false, std::move(carried));
  if (leading == mostTurns())
    return carried;

  auto upToCount = [&](Value end) { return first ? b.min(end, b.add(first, count)) : end; };
  Value next = first ? first : b.i32(leading);
  int64_t by = unroll ? unroll.getBy() : 1;
  int64_t mostWhole = length.getMost() / span();
  if (leading == 0 ? mostWhole >= 2 * by : mostWhole >= leading + by) {
    Value whole = upToCount(
        b.resize(b.binary<arith::DivUIOp>(b.valueOf(length, bitsOf(length)), span()), 32));
    Value rounds = b.binary<arith::DivUIOp>(b.sub(leading ? b.max(whole, next) : whole, next), by);
    carried = b.loopBetween(b.i32(0), rounds, carried, [&](Value round, Values values) {
      // A constant turn would let its loads leave the loop, which may not run at all.
      int64_t lastRound = (mostWhole - leading) / by - 1;
      Index turn = first || lastRound == 0
                       ? b.indexOf(b.add(next, b.mul(round, by)), mostWhole - by)
                       : b.indexOf(round, lastRound) * by + leading;
      for (int64_t copy = 0; copy < by; ++copy)
        values = runTurn(turn + copy, true, std::move(values));
      return values;
    });
    if (length.getMultiple() % (by * span()) == 0 && count % by == 0 && leading % by == 0)
      return carried;
    next = b.add(next, b.mul(rounds, by));
  }
  return b.loopBetween(next, upToCount(turns(b)), carried, [&](Value turn, Values values) {
    return runTurn(b.indexOf(turn, mostTurns() - 1), false, std::move(values));
  });
}

void LiveLoop::forEach(Builder &b, plan::UnrollAttr unroll,
                       function_ref<void(const Clamped &)> body) const {
  run(b, unroll, {}, [&](ArrayRef<Clamped> runs, const Values &) {
    body(runs.front());
    return Values();
  });
}

} // namespace kgen::lane
