#include "dialects/plan/Conversions/PlanToLane/TopK/Network.h"

#include "dialects/plan/Conversions/PlanToLane/Exchange.h"

using namespace mlir;

namespace kgen::lane {
namespace {

Values everySecond(ArrayRef<Value> list, size_t first) {
  Values some;
  for (size_t i = first; i < list.size(); i += 2)
    some.push_back(list[i]);
  return some;
}

} // namespace

Values Network::inOrder(Value x, Value y) const {
  if (kind == Of::Keys || !b.has(Feature::NumberMaximum))
    return {b.max(x, y), b.min(y, x)};
  return {b.binary<arith::MaxNumFOp>(x, y), kind == Of::Floats ? b.binary<arith::MinimumFOp>(x, y)
                                                               : b.binary<arith::MinNumFOp>(x, y)};
}

/// Batcher's odd-even merge.
Values Network::mergeWhole(ArrayRef<Value> x, ArrayRef<Value> y) const {
  if (x.empty() || y.empty())
    return Values(x.empty() ? y : x);
  if (x.size() == 1 && y.size() == 1)
    return inOrder(x.front(), y.front());
  Values even = mergeWhole(everySecond(x, 0), everySecond(y, 0));
  Values odd = mergeWhole(everySecond(x, 1), everySecond(y, 1));
  Values all{even.front()};
  size_t pairs = std::min(odd.size(), even.size() - 1);
  for (size_t i = 0; i < pairs; ++i)
    all.append(inOrder(odd[i], even[i + 1]));
  llvm::append_range(all, ArrayRef(odd).drop_front(pairs));
  llvm::append_range(all, ArrayRef(even).drop_front(pairs + 1));
  return all;
}

Values Network::merge(ArrayRef<Value> x, ArrayRef<Value> y) const {
  return Values(ArrayRef<Value>(mergeWhole(x, y)).take_front(limit));
}

Values Network::sort(ArrayRef<Value> values) const {
  if (values.size() < 2)
    return Values(values);
  Values first = sort(values.take_front(values.size() / 2));
  return merge(first, sort(values.drop_front(values.size() / 2)));
}

Values Network::mergeLanes(Values list, int64_t lanes) const {
  for (int64_t distance = lanes / 2; distance > 0; distance /= 2)
    list = merge(list,
                 llvm::map_to_vector<8>(list, [&](Value x) { return butterfly(b, x, distance); }));
  return list;
}

void dropHead(Builder &b, Values &list, Value wins, Value filler, size_t needed) {
  size_t kept = std::min(list.size(), needed);
  for (size_t i = 0; i < kept; ++i)
    list[i] = b.select(wins, i + 1 < list.size() ? list[i + 1] : filler, list[i]);
  list.truncate(kept);
}

} // namespace kgen::lane
