// `sort` and `filter`. Each lane keeps a sorted list of its best elements, with their ids. A pick
// takes the best head among the lanes, and the winner's list moves up. `sort` inserts every
// element, and `filter` only the candidates.
#include "dialects/plan/Conversions/PlanToLane/Exchange.h"
#include "dialects/plan/Conversions/PlanToLane/Math.h"
#include "dialects/plan/Conversions/PlanToLane/TopK/Methods.h"
#include "dialects/plan/Conversions/PlanToLane/TopK/Network.h"

using namespace mlir;

namespace kgen::lane {
namespace {

/// Keys from the best down, and their positions.
struct PickList {
  Values keys;
  Values ids;

  /// Behind any equal key, which keeps ties in order.
  void insert(Builder &b, Value key, Value id, size_t limit) {
    PickList old = *this;
    if (keys.size() < limit) {
      keys.emplace_back();
      ids.emplace_back();
    }
    for (size_t i = 0; i < keys.size(); ++i) {
      bool isNew = i == old.keys.size();
      Value arriving = i == 0 ? key : b.min(key, old.keys[i - 1]);
      keys[i] = isNew ? arriving : b.max(arriving, old.keys[i]);
      Value arrivingId = i == 0 ? id : b.select(b.gt(key, old.keys[i - 1]), old.ids[i - 1], id);
      ids[i] = isNew ? arrivingId : b.select(b.gt(key, old.keys[i]), arrivingId, old.ids[i]);
    }
  }
};

Values pickHeads(const Row &row, PickList list) {
  if (row.lanes == 1)
    return list.ids;
  Builder &b = row.b;
  Values picks;
  for (int64_t left = row.k; left > 0; --left) {
    Value best = extremeOfLanes(b, list.keys[0], row.lanes, true);
    Value offered = b.select(b.eq(list.keys[0], best), list.ids[0], noId);
    picks.push_back(extremeOfLanes(b, offered, row.lanes, false));
    Value wins = b.eq(list.ids[0], picks.back());
    dropHead(b, list.keys, wins, b.i32(noKey), left - 1);
    dropHead(b, list.ids, wins, b.i32(noId), left - 1);
  }
  return picks;
}

} // namespace

Values sort(const Row &row) {
  Builder &b = row.b;
  PickList list;
  for (int64_t turn = 0; turn < row.turns.count(); ++turn) {
    Row::Run run = row.runAt(row.turns.item(b, turn));
    for (auto [i, key] : llvm::enumerate(row.keysOf(run))) {
      Value id = b.valueOf(run.firstId + static_cast<int64_t>(i));
      list.insert(b, key, b.select(run.isValid, id, noId), row.k);
    }
  }
  return pickHeads(row, list);
}

Values filter(const Row &row, const Marks &marks) {
  Builder &b = row.b;
  auto length = static_cast<size_t>(std::min(row.k, row.ownElements()));
  auto listOf = [&](ArrayRef<Value> values) {
    return PickList{Values(values.take_front(length)), Values(values.drop_front(length))};
  };
  Values empty(length, b.i32(noKey));
  empty.append(length, b.i32(noId));
  Values sorted = marks.forEach(empty, [&](const Index &id, Value isValid, const Values &values) {
    PickList list = listOf(values);
    list.insert(b, b.select(isValid, orderKey(b, row.at(id)), noKey), b.valueOf(id), length);
    list.keys.append(list.ids);
    return list.keys;
  });
  return pickHeads(row, listOf(sorted));
}

} // namespace kgen::lane
