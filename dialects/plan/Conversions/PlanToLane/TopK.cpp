// Each lane keeps a sorted list of its own best elements. A pick takes the best head among the
// lanes, and the winner's list moves up. A lane with many elements sorts only those that reach a
// threshold: the kth best of the maxima of some blocks, which the kth best element cannot be below.
#include "dialects/plan/Conversions/PlanToLane/TopK.h"

#include "dialects/plan/Conversions/PlanToLane/Math.h"
#include "dialects/plan/Transforms/Workload.h"

using namespace mlir;
using llvm::divideCeilSigned;

namespace kgen::lane {
namespace {

constexpr int64_t noId = INT32_MAX;

/// Keys from the best down, with their positions if those are wanted.
struct PickList {
  Values keys;
  Values ids;

  static PickList empty(Builder &b, int64_t length, bool withIds) {
    return {Values(length, b.i32(noKey)), Values(withIds ? length : 0, b.i32(noId))};
  }

  /// Behind any equal key, which keeps ties in order.
  void insert(Builder &b, Value key, Value id, size_t limit) {
    Values oldKeys = keys;
    Values oldIds = ids;
    if (keys.size() < limit) {
      keys.push_back(b.i32(noKey));
      if (id)
        ids.push_back(b.i32(noId));
    }
    for (size_t i = 0; i < keys.size(); ++i) {
      bool isNew = i == oldKeys.size();
      Value arriving = i == 0 ? key : b.min(key, oldKeys[i - 1]);
      keys[i] = isNew ? arriving : b.max(arriving, oldKeys[i]);
      if (!id)
        continue;
      Value arrivingId = i == 0 ? id : b.select(b.gt(key, oldKeys[i - 1]), oldIds[i - 1], id);
      ids[i] = isNew ? arrivingId : b.select(b.gt(key, oldKeys[i]), arrivingId, oldIds[i]);
    }
  }

  /// Drops the head where `wins`. No more than `needed` entries will be looked at again.
  void advance(Builder &b, Value wins, size_t needed) {
    for (auto [list, filler] : {std::pair(&keys, noKey), std::pair(&ids, noId)}) {
      for (size_t i = 0; i < std::min(list->size(), needed); ++i)
        (*list)[i] =
            b.select(wins, i + 1 < list->size() ? (*list)[i + 1] : b.i32(filler), (*list)[i]);
      list->truncate(std::min(list->size(), needed));
    }
  }
};

/// The selection within one row.
class Selector {
public:
  Selector(Evaluator &e, const Team &team, Operation *op, int64_t run, int64_t lanes, Index start)
      : e(e), b(e.b), team(team), input(op->getOperand(0)), start(std::move(start)),
        k(row::shapeOf(op->getResult(0)).back()), run(run), lanes(lanes),
        deal{row::shapeOf(input).back() / run, b.threadField(1, lanes), lanes},
        ownElements(deal.rounds() * run), listLength(std::min(k, ownElements)) {}

  Values bestIds() {
    PickList list = ownElements <= 8 || ownElements <= k ? sortAll() : sortCandidates();
    if (lanes == 1)
      return list.ids;
    Values picks;
    for (int64_t left = k; left > 0; --left) {
      Value best = extremeOfLanes(b, list.keys[0], lanes, true);
      Value offered = b.select(b.eq(list.keys[0], best), list.ids[0], noId);
      picks.push_back(extremeOfLanes(b, offered, lanes, false));
      list.advance(b, b.eq(list.ids[0], picks.back()), left - 1);
    }
    return picks;
  }

  Values bestValues() {
    Values keys =
        scan(0, deal.rounds(), PickList::empty(b, k, false).keys,
             [&](const Element &x, const Values &list) { return inserted(list, keyOf(x)); });
    for (int64_t distance = lanes / 2; distance > 0; distance /= 2) {
      // Of two sorted lists, the better of each opposite pair are the best k.
      Values merged;
      for (int64_t i = 0; i < k; ++i)
        merged.push_back(b.max(keys[i], butterfly(b, keys[k - 1 - i], distance)));
      keys.clear();
      for (Value key : merged)
        keys = inserted(keys, key);
    }
    return llvm::map_to_vector<8>(keys, [&](Value key) { return valueOfKey(b, key); });
  }

  /// The plain way: each pick searches the row for the best element after the last one.
  void searchRepeatedly(bool wantsIds, function_ref<void(const Index &, Value)> emit) {
    Type type = row::kindOf(input).isF32() ? b.getI32Type() : e.typeOf(input);
    unsigned bits = type.getIntOrFloatBitWidth();
    auto precedes = [&](const Values &x, const Values &y) {
      return b.bitOr(b.gt(x[0], y[0]), b.bitAnd(b.eq(x[0], y[0]), b.lt(x[1], y[1])));
    };
    auto takeIf = [&](Value better, const Values &x, const Values &y) {
      return Values{b.select(better, x[0], y[0]), b.select(better, x[1], y[1])};
    };
    b.loop(k, {}, {b.constant(type, llvm::maxIntN(bits)), b.i32(-1)},
           [&](const Index &pick, Values last) {
             Values best{b.constant(type, llvm::minIntN(bits)), b.i32(noId)};
             best = scan(0, deal.rounds(), best, [&](const Element &x, const Values &soFar) {
               Values next{x.value.getType().isF32() ? orderKey(b, x.value) : x.value,
                           b.valueOf(x.id)};
               return takeIf(
                   b.both(x.isValid, b.bitAnd(precedes(last, next), precedes(next, soFar))), next,
                   soFar);
             });
             for (int64_t distance = lanes / 2; distance > 0; distance /= 2) {
               Values other{butterfly(b, best[0], distance), butterfly(b, best[1], distance)};
               best = takeIf(precedes(other, best), other, best);
             }
             emit(pick, wantsIds ? best[1] : valueOfKey(b, best[0]));
             return best;
           });
  }

private:
  struct Element {
    Value value;
    Index id;

    Value isValid;
  };

  Unroll unroll() const {
    Unroll usual = team.unrollFor(run);
    if (deal.rounds() > usual.whole && !b.machine.isReadable())
      usual.whole = 2;
    return usual;
  }

  Values scan(const Index &firstRound, int64_t rounds, Values carried,
              function_ref<Values(const Element &, Values)> visit) {
    return deal.run(b, firstRound, rounds, unroll(), std::move(carried),
                    [&](const Index &, const Clamped &item, Values values) {
                      for (int64_t i = 0; i < run; ++i) {
                        Index id = item.index * run + i;
                        values = visit({e.at(input, start + id), id, item.isValid}, values);
                      }
                      return values;
                    });
  }

  Value keyOf(const Element &x) { return b.select(x.isValid, orderKey(b, x.value), noKey); }

  Values inserted(Values keys, Value key) {
    PickList list{std::move(keys), {}};
    list.insert(b, key, nullptr, k);
    return list.keys;
  }

  PickList sortAll() {
    PickList list;
    for (int64_t round = 0; round < deal.rounds(); ++round)
      scan(round, 1, {}, [&](const Element &x, const Values &) {
        list.insert(b, keyOf(x), b.select(x.isValid, b.valueOf(x.id), noId), listLength);
        return Values();
      });
    return list;
  }

  /// NaN, which lets everything through, if there are too few blocks.
  Value threshold() {
    // More blocks make a closer bound, and a CPU pays more for each needless candidate.
    auto wanted = static_cast<int64_t>(llvm::PowerOf2Ceil(2 * k + 2)) * (b.machine.isGpu() ? 1 : 2);
    int64_t length = std::max<int64_t>(deal.rounds() / divideCeilSigned(wanted, lanes), 1);
    auto addBlock = [&](const Index &block, int64_t rounds, Values keys) {
      Value most =
          scan(block * length, rounds, {b.f32(-INFINITY)}, [&](const Element &x, Values m) {
            return Values{b.select(x.isValid, largerNumber(b, x.value, m[0]), m[0])};
          })[0];
      return inserted(std::move(keys), orderKey(b, most));
    };
    int64_t blocks = deal.fullRounds() / length;
    bool isUnrolled = deal.rounds() <= team.unrollFor(run).whole;
    PickList list = PickList::empty(b, isUnrolled ? 0 : k, false);
    list.keys =
        b.loop(blocks, {isUnrolled ? blocks : 1}, list.keys, [&](const Index &block, Values keys) {
          return addBlock(block, length, std::move(keys));
        });
    if (int64_t rest = deal.rounds() - blocks * length)
      list.keys = addBlock(blocks, rest, list.keys);

    // Lanes that tie all advance, which only lowers the bound.
    Value bound = std::ssize(list.keys) == k ? list.keys.back() : b.i32(noKey);
    for (int64_t left = lanes > 1 ? k : 0; left > 0; --left) {
      bound = extremeOfLanes(b, list.keys[0], lanes, true);
      list.advance(b, b.eq(list.keys[0], bound), left - 1);
    }
    return valueOfKey(b, b.max(bound, noKey + 1));
  }

  /// One bit for each of this lane's elements.
  Values markCandidates(Value bound) {
    Values words;
    for (int64_t round = 0; round < deal.rounds(); round += 32 / run) {
      auto mark = [&](const Index &number, const Clamped &item, const Values &word) {
        Value bits = b.i32(0);
        for (int64_t i = 0; i < run; ++i) {
          Value isBelow = b.lt(e.at(input, start + item.index * run + i), bound);
          bits = b.machine.isGpu() ? b.select(isBelow, bits, b.bitOr(bits, 1 << i))
                                   : b.bitOr(bits, b.select(isBelow, b.i32(0), 1 << i));
        }
        bits = b.shl(b.select(item.isValid, bits, 0), b.valueOf((number + -round) * run));
        return Values{b.bitOr(word[0], bits)};
      };
      int64_t rounds = std::min(32 / run, deal.rounds() - round);
      words.push_back(deal.run(b, round, rounds, unroll(), {b.i32(0)}, mark)[0]);
    }
    return words;
  }

  /// Clears the first set bit, and gives its place, or `noId` if there is none.
  Value takeFirstBit(MutableArrayRef<Value> words) {
    Value first = b.i32(0);
    Value before = b.i32(0);
    for (auto [number, word] : llvm::enumerate(words)) {
      Value isFirst = b.eq(first, 0);
      first = b.select(isFirst, word, first);
      before = b.select(isFirst, 32 * number, before);
      word = b.select(isFirst, b.bitAnd(word, b.sub(word, 1)), word);
    }
    return b.select(b.eq(first, 0), noId, b.add(before, lowestBit(b, first)));
  }

  PickList sortCandidates() {
    Values state = markCandidates(threshold());
    size_t words = state.size();
    PickList list = PickList::empty(b, listLength, true);
    auto restore = [&](ArrayRef<Value> values) {
      list = {Values(values.slice(words, listLength)), Values(values.take_back(listLength))};
    };
    state.append(list.keys);
    state.append(list.ids);
    restore(b.doWhile(state, [&](Values values) {
      restore(values);
      values.truncate(words);
      Value place = takeFirstBit(values);
      auto [round, i] = b.divide(b.indexOf(b.min(place, ownElements - 1), ownElements - 1), run);
      Index id = deal.item(b, round).index * run + i;
      Value key = b.select(b.eq(place, noId), noKey, orderKey(b, e.at(input, start + id)));
      list.insert(b, key, b.valueOf(id), listLength);
      Value left = b.i32(0);
      for (Value word : values)
        left = b.bitOr(left, word);
      values.append(list.keys);
      values.append(list.ids);
      values.push_back(AnyOp::create(b, b.getI1Type(), b.ne(left, 0)));
      return values;
    }));
    return list;
  }

  Evaluator &e;
  Builder &b;
  const Team &team;
  Value input;
  Index start;
  int64_t k;
  int64_t run;
  int64_t lanes;
  Deal deal;
  int64_t ownElements;
  int64_t listLength;
};

} // namespace

void selectBest(Evaluator &e, Team &team, Operation *op, int64_t run, ResultSink sink) {
  Builder &b = e.b;
  int64_t total = row::sizeOf(op->getOperand(0));
  int64_t length = row::shapeOf(op->getOperand(0)).back();
  int64_t k = row::shapeOf(op->getResult(0)).back();
  int64_t available = std::min(team.lanes, b.machine.subgroup);
  run = plan::fitRun(run, length, total, available);
  int64_t lanes = std::min(available, static_cast<int64_t>(llvm::PowerOf2Ceil(length / run)));
  bool wantsIds = isa<row::TopKOp>(op);

  Deal rows{total / length, b.threadField(lanes, team.lanes / lanes), team.lanes / lanes};
  rows.forEach(b, team.unrollFor(divideCeilSigned(length, lanes)), [&](const Clamped &row) {
    Selector selector(e, team, op, run, lanes, row.index * length);
    Value mask = b.both(row.isValid, b.isZero(b.threadField(1, lanes)));
    if (plan::usesPickLists(op, b.machine))
      sink(row.index * k, wantsIds ? selector.bestIds() : selector.bestValues(), mask);
    else
      selector.searchRepeatedly(wantsIds, [&](const Index &pick, Value value) {
        sink(row.index * k + pick, {value}, mask);
      });
  });
}

} // namespace kgen::lane
