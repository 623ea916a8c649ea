// Each lane keeps a sorted list of its own best elements. A pick takes the best head among the
// lanes, and the winner's list moves up. A lane with many elements sorts only those that reach a
// threshold: the kth best of the maxima of some blocks, which the kth best element cannot be below.
#include "dialects/plan/Conversions/PlanToLane/TopK.h"

#include "dialects/plan/Conversions/PlanToLane/CyclicLoop.h"
#include "dialects/plan/Conversions/PlanToLane/Exchange.h"
#include "dialects/plan/Conversions/PlanToLane/Math.h"

using namespace mlir;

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
  Selector(Evaluator &e, plan::TopKOp op, plan::Axis columns, const Index &row)
      : e(e), b(e.b), op(op), input(op.getInput()), start(row * columns.length), k(op.getK()),
        vector(columns.vector), lanes(columns.lanes),
        turns{columns.length / vector, b.threadField(1, lanes), lanes},
        ownElements(turns.count() * vector), listLength(std::min(k, ownElements)) {}

  Values bestIds() {
    PickList list = op.getMethod() == plan::TopKMethod::Sort ? sortAll() : sortCandidates();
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
        scan(0, turns.count(), PickList::empty(b, k, false).keys,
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
  void searchRepeatedly(function_ref<void(const Index &, Value)> emit) {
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
             best = scan(0, turns.count(), best, [&](const Element &x, const Values &soFar) {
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
             emit(pick, op.getValues() ? valueOfKey(b, best[0]) : best[1]);
             return best;
           });
  }

private:
  struct Element {
    Value value;
    Index id;
    Value isValid;
  };

  Values scan(const Index &firstTurn, int64_t count, Values carried,
              function_ref<Values(const Element &, Values)> visit) {
    return turns.run(b, firstTurn, count, op.getUnrollAttr(), std::move(carried),
                     [&](const Index &, const Clamped &item, Values values) {
                       for (int64_t i = 0; i < vector; ++i) {
                         Index id = item.index * vector + i;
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
    for (int64_t turn = 0; turn < turns.count(); ++turn)
      scan(turn, 1, {}, [&](const Element &x, const Values &) {
        list.insert(b, keyOf(x), b.select(x.isValid, b.valueOf(x.id), noId), listLength);
        return Values();
      });
    return list;
  }

  /// NaN, which lets everything through, if there are too few blocks.
  Value threshold() {
    int64_t length = op.getBlock();
    auto addBlock = [&](const Index &block, int64_t count, Values keys) {
      Value most = scan(block * length, count, {b.f32(-INFINITY)}, [&](const Element &x, Values m) {
        return Values{b.select(x.isValid, largerNumber(b, x.value, m[0]), m[0])};
      })[0];
      return inserted(std::move(keys), orderKey(b, most));
    };
    int64_t blocks = turns.fullTurns() / length;
    PickList list = PickList::empty(b, op.getUnrollBlocks() ? 0 : k, false);
    auto unroll = b.getAttr<plan::UnrollAttr>(op.getUnrollBlocks() ? turns.count() : 1, 1);
    list.keys = b.loop(blocks, unroll, list.keys, [&](const Index &block, Values keys) {
      return addBlock(block, length, std::move(keys));
    });
    if (int64_t rest = turns.count() - blocks * length)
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
    for (int64_t turn = 0; turn < turns.count(); turn += 32 / vector) {
      auto mark = [&](const Index &number, const Clamped &item, const Values &word) {
        Value bits = b.i32(0);
        for (int64_t i = 0; i < vector; ++i) {
          Value isBelow = b.lt(e.at(input, start + item.index * vector + i), bound);
          bits = b.has(Feature::Predication) ? b.select(isBelow, bits, b.bitOr(bits, 1 << i))
                                             : b.bitOr(bits, b.select(isBelow, b.i32(0), 1 << i));
        }
        bits = b.shl(b.select(item.isValid, bits, 0), b.valueOf((number + -turn) * vector));
        return Values{b.bitOr(word[0], bits)};
      };
      int64_t count = std::min(32 / vector, turns.count() - turn);
      words.push_back(turns.run(b, turn, count, op.getUnrollAttr(), {b.i32(0)}, mark)[0]);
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
      auto [turn, i] = b.divide(b.indexOf(b.min(place, ownElements - 1), ownElements - 1), vector);
      Index id = turns.item(b, turn).index * vector + i;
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
  plan::TopKOp op;
  Value input;
  Index start;
  int64_t k;
  int64_t vector;
  int64_t lanes;
  CyclicLoop turns;
  int64_t ownElements;
  int64_t listLength;
};

} // namespace

void selectBest(Evaluator &e, plan::TopKOp op, ResultSink sink) {
  Builder &b = e.b;
  plan::LayoutAttr layout = plan::layoutOf(op.getInput());
  rowsOf(b, layout).forEach(b, op.getRowUnrollAttr(), [&](const Clamped &row) {
    Selector selector(e, op, layout.getColumns(), row.index);
    Index first = row.index * op.getK();
    Value mask = b.both(row.isValid, b.isZero(b.threadField(1, layout.getColumns().lanes)));
    if (op.getMethod() == plan::TopKMethod::Search)
      selector.searchRepeatedly(
          [&](const Index &pick, Value value) { sink(first + pick, {value}, mask); });
    else
      sink(first, op.getValues() ? selector.bestValues() : selector.bestIds(), mask);
  });
}

} // namespace kgen::lane
