#include "dialects/plan/Conversions/PlanToLane/Team.h"

#include "dialects/plan/Conversions/PlanToLane/Math.h"

using namespace mlir;

namespace kgen::lane {
namespace {

/// Applies to any scalar an exchange that moves 32 bits.
Value inWords(Builder &b, Value value, function_ref<Value(Value)> exchange) {
  if (matchPattern(value, m_Constant()))
    return value;
  if (value.getType().isInteger(1))
    return b.ne(exchange(b.resizeUnsigned(value, 32)), 0);
  if (!value.getType().isInteger(64))
    return exchange(value);
  Value low = b.resizeUnsigned(exchange(b.resize(value, 32)), 64);
  Value high = b.resizeUnsigned(exchange(b.resize(b.shr(value, 32), 32)), 64);
  return b.bitOr(low, b.shl(high, 32));
}

} // namespace

Value shuffle(Builder &b, Value value, const Index &source) {
  return inWords(b, value, [&](Value word) -> Value {
    return ShuffleOp::create(b, word.getType(), word, b.valueOf(source));
  });
}

Value butterfly(Builder &b, Value value, int64_t distance) {
  return inWords(b, value, [&](Value word) -> Value {
    return ButterflyOp::create(b, word.getType(), word, distance);
  });
}

Value foldLanes(Builder &b, Value value, int64_t lanes, Combine combine) {
  for (int64_t distance = lanes / 2; distance > 0; distance /= 2)
    value = combine(value, butterfly(b, value, distance));
  return value;
}

Value extremeOfLanes(Builder &b, Value value, int64_t lanes, bool largest) {
  if (lanes > 1 && lanes == b.machine.subgroup)
    return ExtremeOp::create(b, value.getType(), value, largest);
  return foldLanes(b, value, lanes, [&](Value x, Value y) { return extreme(b, largest, x, y); });
}

Values Deal::run(Builder &b, const Index &first, int64_t length, Unroll unroll, Values carried,
                 Body body) const {
  bool endsShort = first.isConstant() && first.least() + length > fullRounds();
  carried =
      b.loop(length - (endsShort ? 1 : 0), unroll, carried, [&](const Index &i, Values values) {
        return body(first + i, item(b, first + i), std::move(values));
      });
  return endsShort ? body(fullRounds(), item(b, fullRounds()), carried) : carried;
}

void Deal::forEach(Builder &b, Unroll unroll, function_ref<void(const Clamped &)> body) const {
  run(b, 0, rounds(), unroll, {}, [&](const Index &, const Clamped &item, const Values &) {
    body(item);
    return Values();
  });
}

Unroll Team::unrollFor(int64_t elements) const {
  int64_t whole = std::max<int64_t>(unrollLimit / elements, 1);
  // A GPU needs several loads in flight from each lane. A CPU finds them by itself.
  return {whole, b.machine.isGpu() ? std::clamp<int64_t>(whole / 2, 1, 4) : 1};
}

void Team::barrier() const {
  b.flushStores();
  if (b.machine.isGpu() && lanes > 1)
    BarrierOp::create(b, lanes > b.machine.subgroup);
}

Value Team::foldSubgroups(Value value, int64_t count, Combine combine) {
  int64_t width = b.machine.subgroup;
  if (count <= width)
    return foldLanes(b, value, count, combine);

  bool isBoolean = value.getType().isInteger(1);
  Value word = isBoolean ? b.resizeUnsigned(value, 32) : value;
  Value &exchange = exchanges[word.getType()];
  if (exchange || b.getInsertionBlock()->getParent()->getParentOfType<scf::ForOp>())
    barrier(); // Others may still be reading the last exchange.
  if (!exchange)
    exchange = b.scratch(word.getType(), threads, "exchange");
  int64_t bytes = bytesOf(word.getType());
  StoreOp::create(b, exchange, b.valueOf(b.threadField(1, threads)), b.boolean(true), word, 0,
                  bytes);
  barrier();

  Value first = b.valueOf(b.threadField(1, width) + b.threadField(count, threads / count) * count);
  Values parts;
  for (int64_t offset = 0; offset < count; offset += width) {
    Value part = LoadOp::create(b, word.getType(), exchange, first, offset, bytes).getResult(0);
    parts.push_back(isBoolean ? b.ne(part, 0) : part);
  }
  return foldLanes(b, foldHalves(parts, combine), width, combine);
}

Value foldHalves(Values values, Combine combine) {
  for (size_t half = values.size() / 2; half > 0; half /= 2)
    for (size_t i = 0; i < half; ++i)
      values[i] = combine(values[i], values[i + half]);
  return values.front();
}

} // namespace kgen::lane
