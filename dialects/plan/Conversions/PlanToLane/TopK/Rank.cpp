// The team gathers its candidates in local memory, and deals them out again evenly. Each one counts
// those that beat it, and writes its id to that place in the result. So no pick waits for another.
// If ties make too many candidates, the subgroup falls back on `filter`.
#include "dialects/plan/Conversions/PlanToLane/Exchange.h"
#include "dialects/plan/Conversions/PlanToLane/Math.h"
#include "dialects/plan/Conversions/PlanToLane/TopK/Methods.h"

using namespace mlir;

namespace kgen::lane {
namespace {

class Ranking {
public:
  Ranking(const Row &row, const Marks &marks, ArrayRef<MemoryView> via)
      : row(row), b(row.b), marks(marks), ids(via[0]), entries(via[1]), total(marks.count()),
        before(b.i32(0)) {
    for (int64_t distance = 1; distance < row.lanes; distance *= 2) {
      Value other = butterfly(b, total, distance);
      before = b.select(b.isZero(b.threadField(distance, 2)), before, b.add(before, other));
      total = b.add(total, other);
    }
    most = extremeOfLanes(b, total, b.subgroup(), true);
  }

  Value fits() const { return b.le(most, capacity()); }

  Values run(ArrayRef<Index> wanted) const {
    marks.forEach({before}, [&](const Index &id, Value isValid, const Values &slot) {
      // A spare slot for each lane saves a branch.
      Value place = b.select(isValid, slot[0], b.valueOf(row.lane() + capacity() + row.k));
      ids.write(b, b.indexOf(place, ids.size - 1), b.valueOf(id), nullptr);
      return Values{b.add(slot[0], 1)};
    });
    b.barrier(plan::Scope::Subgroup);
    writeEntries();
    b.barrier(plan::Scope::Subgroup);
    writePicks();
    b.barrier(plan::Scope::Subgroup);
    MemoryView picks = ids.refilled(b);
    return llvm::map_to_vector<8>(wanted,
                                  [&](const Index &i) { return picks.read(b, i + capacity()); });
  }

private:
  int64_t capacity() const { return entries.size; }

  /// Visits the slots in use, `step` at a time.
  Values overSlots(int64_t step, Values carried, Builder::LoopBody body) const {
    carried.push_back(b.i32(0));
    Values results = b.doWhile(carried, [&](Values values) {
      Value round = values.pop_back_val();
      values = body(b.indexOf(round, capacity() / step - 1) * step, std::move(values));
      round = b.add(round, 1);
      values.append({round, b.lt(b.mul(round, step), most)});
      return values;
    });
    results.pop_back();
    return results;
  }

  /// An entry is a key, and below it the id's complement, so that one comparison also settles ties.
  /// A slot without a candidate gets an entry that they all beat.
  void writeEntries() const {
    MemoryView gathered = ids.refilled(b);
    overSlots(row.lanes, {}, [&](const Index &first, const Values &) {
      Index slot = first + row.lane();
      Value isUsed = b.lt(b.valueOf(slot), total);
      Value id = gathered.read(b, b.indexOf(b.select(isUsed, b.valueOf(slot), 0), capacity() - 1));
      Value key = b.select(isUsed, orderKey(b, row.at(b.indexOf(id, row.length - 1))), noKey);
      Value entry =
          b.bitOr(b.shl(b.resizeUnsigned(key, 64), 32), b.resizeUnsigned(b.bitNot(id), 64));
      entries.write(b, slot, entry, nullptr);
      return Values();
    });
  }

  void writePicks() const {
    MemoryView all = entries.refilled(b);
    int64_t step = row.op.getRivals();
    overSlots(row.lanes, {}, [&](const Index &first, const Values &) {
      Value own = all.read(b, first + row.lane());
      Value place = overSlots(step, {b.i32(0)}, [&](const Index &rivals, const Values &soFar) {
        Values wins;
        for (int64_t i = 0; i < step; ++i)
          wins.push_back(b.resizeUnsigned(b.gt(all.read(b, rivals + i), own), 32));
        auto add = [&](Value x, Value y) { return b.add(x, y); };
        return Values{add(soFar[0], foldHalves(wins, add))};
      })[0];
      ids.write(b, b.indexOf(place, row.k - 1) + capacity(), b.bitNot(b.resize(own, 32)),
                b.lt(place, row.k));
      return Values();
    });
  }

  const Row &row;
  Builder &b;
  const Marks &marks;
  const MemoryView &ids; ///< The candidates', the picks', and the spare slots.
  const MemoryView &entries;
  Value total;  ///< The team's candidates.
  Value before; ///< Those of lower lanes.
  Value most;   ///< Of any team in the subgroup.
};

Value choose(Builder &b, ArrayRef<Value> values, const Index &wanted) {
  Value chosen = values[wanted.least()];
  for (int64_t i = wanted.least() + 1; i <= wanted.most(); ++i)
    chosen = b.select(b.eq(b.valueOf(wanted), i), values[i], chosen);
  return chosen;
}

} // namespace

Values rank(const Row &row, ArrayRef<MemoryView> via, ArrayRef<Index> wanted) {
  Marks marks(row);
  Ranking ranking(row, marks, via);
  return row.b.valuesIf(
      ranking.fits(), SmallVector<Type>(wanted.size(), row.b.getI32Type()),
      [&] { return ranking.run(wanted); },
      [&] {
        Values all = filter(row, marks);
        return llvm::map_to_vector<8>(wanted,
                                      [&](const Index &i) { return choose(row.b, all, i); });
      });
}

} // namespace kgen::lane
