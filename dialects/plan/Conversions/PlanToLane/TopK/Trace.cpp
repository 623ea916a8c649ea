// Each lane has one run of the row, and sorts its keys without their ids. A pick takes the best
// head and the lowest lane that has it. Only after the last pick is each traced to its place in
// that run.
#include "dialects/plan/Conversions/PlanToLane/Exchange.h"
#include "dialects/plan/Conversions/PlanToLane/Math.h"
#include "dialects/plan/Conversions/PlanToLane/TopK/Methods.h"
#include "dialects/plan/Conversions/PlanToLane/TopK/Network.h"

using namespace mlir;

namespace kgen::lane {
namespace {

struct Mask {
  Value keeps;
  Value filler;
};

/// If one condition keeps all of a run or none, this gives it, and leaves the values that it would
/// keep. They can then be sorted while the condition is still being worked out.
Mask takeMask(Values &run) {
  auto first = run.front().getDefiningOp<arith::SelectOp>();
  auto isAlike = [&](Value x) {
    auto op = x.getDefiningOp<arith::SelectOp>();
    return op && op.getCondition() == first.getCondition() &&
           op.getFalseValue() == first.getFalseValue();
  };
  if (!first || !llvm::all_of(run, isAlike))
    return {};
  for (Value &x : run)
    x = x.getDefiningOp<arith::SelectOp>().getTrueValue();
  return {first.getCondition(), first.getFalseValue()};
}

struct Pick {
  Value key;
  Value holders; ///< A bit for each lane whose head it was.
};

Pick pickHeads(const Row &row, Values list, const Index &wanted) {
  Builder &b = row.b;
  Value ownBit = b.shl(1, b.valueOf(row.lane()));
  Value upToOwn = b.bitOr(ownBit, b.sub(ownBit, 1));
  Pick own;
  for (int64_t number = 0; number < row.k; ++number) {
    Value best = extremeOfLanes(b, list[0], row.lanes, true);
    Value holders = BallotOp::create(b, b.getI32Type(), b.eq(list[0], best));
    dropHead(b, list, b.eq(b.bitAnd(holders, upToOwn), ownBit), b.i32(noKey), row.k - number - 1);
    Value isWanted = number == 0 ? nullptr : b.eq(b.valueOf(wanted), number);
    own = {b.select(isWanted, best, own.key ? own.key : best),
           b.select(isWanted, holders, own.holders ? own.holders : holders)};
  }
  return own;
}

} // namespace

Value trace(const Row &row, const Index &wanted) {
  Builder &b = row.b;
  Row::Run run = row.runAt(row.turns.item(b, 0));
  Mask mask = takeMask(run.values);
  auto masked = [&](const Values &keys) {
    return llvm::map_to_vector<8>(keys, [&](Value key) {
      if (mask.keeps)
        key = b.select(mask.keeps, key, orderKey(b, mask.filler));
      return b.select(run.isValid, key, noKey);
    });
  };
  Values keys = llvm::map_to_vector<8>(run.values, [&](Value x) { return orderKey(b, x); });
  Pick pick = pickHeads(row, masked(Network(b, Network::Of::Keys, row.k).sort(keys)), wanted);

  Value owner = lowestBit(b, pick.holders);
  Value places = b.i32(0);
  for (auto [i, key] : llvm::enumerate(masked(keys))) {
    Value isPick = b.eq(shuffle(b, key, b.indexOf(owner, row.lanes - 1)), pick.key);
    places = b.select(isPick, b.bitOr(places, 1 << i), places);
  }
  auto idOf = [&](Value bits) { return b.add(b.mul(owner, row.vector), lowestBit(b, bits)); };
  auto withoutLowest = [&](Value bits) { return b.bitAnd(bits, b.sub(bits, 1)); };
  auto anywhere = [&](Value holds) -> Value { return AnyOp::create(b, b.getI1Type(), holds); };

  // Equal keys of one run are consecutive picks. Each moves on until it leaves the one before it.
  auto separate = [&] {
    Clamped previous = b.clamp(wanted, row.k, 1);
    return b.doWhile({places}, [&](Values bits) {
      Value id = idOf(bits[0]);
      Value repeats = b.both(previous.isValid, b.eq(id, shuffle(b, id, previous.index)));
      return Values{b.select(repeats, withoutLowest(bits[0]), bits[0]), anywhere(repeats)};
    })[0];
  };
  return idOf(b.valueIf(anywhere(b.ne(withoutLowest(places), 0)), separate, places));
}

} // namespace kgen::lane
