#include "dialects/plan/Conversions/PlanToLane/Exchange.h"

#include "dialects/plan/Conversions/PlanToLane/Math.h"

using namespace mlir;

namespace kgen::lane {
namespace {

/// A source that depends on no more bits than this is sooner reached by broadcasts and selects.
constexpr size_t mostBitsSelected = 2;

/// If each subgroup reads every other's sums, the reads grow with the square of the team. In a
/// larger one, the first subgroup reads them and tells the rest.
constexpr int64_t mostLanesReadingAll = 256;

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
  auto isBit = [](Index::Term term) { return term.atom->most == 1; };
  if (ArrayRef terms = source.getTerms(); b.has(Feature::FreeBroadcasts) && !terms.empty() &&
                                          terms.size() <= mostBitsSelected &&
                                          llvm::all_of(terms, isBit)) {
    Index rest = source.least();
    for (auto [atom, coefficient] : terms.drop_back())
      rest = rest + Index(atom) * coefficient;
    Value low = shuffle(b, value, rest);
    Value high = shuffle(b, value, rest + terms.back().coefficient);
    return b.select(b.isZero(Index(terms.back().atom)), low, high);
  }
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
  if (lanes > 1 && lanes == b.subgroup())
    return ExtremeOp::create(b, value.getType(), value, largest);
  return foldLanes(b, value, lanes, [&](Value x, Value y) { return extreme(b, largest, x, y); });
}

Value foldSubgroups(Builder &b, Value value, int64_t lanes, const MemoryView &exchange,
                    Combine combine) {
  int64_t width = b.subgroup();
  int64_t threads = exchange.size;
  bool isBoolean = value.getType().isInteger(1);
  auto wordOf = [&](Value each) { return isBoolean ? b.resizeUnsigned(each, 32) : each; };
  Value word = wordOf(value);
  int64_t bytes = bytesOf(word.getType());
  StoreOp::create(b, exchange.pointer, b.valueOf(b.threadField(1, threads)), b.boolean(true), word,
                  0, bytes);
  b.barrier(plan::Scope::Group);

  Index team = b.threadField(lanes, threads / lanes) * lanes;
  bool takesBlocks = b.has(Feature::LocalBlocks) && bytes == 4;
  int64_t count = takesBlocks ? std::min<int64_t>(lanes / width, 8) : 1;
  Value first = b.valueOf(takesBlocks ? team : team + b.threadField(1, width));
  SmallVector<Type> types(count, word.getType());
  auto valueOf = [&](Value each) { return isBoolean ? b.ne(each, 0) : each; };
  auto total = [&] {
    Values parts;
    for (int64_t offset = 0; offset < lanes; offset += count * width) {
      Operation *load =
          takesBlocks
              ? BlockLoadOp::create(b, types, exchange.pointer, first, offset, bytes)
              : LoadOp::create(b, types, exchange.pointer, first, offset, bytes).getOperation();
      llvm::append_range(parts, llvm::map_range(load->getResults(), valueOf));
    }
    return foldLanes(b, foldHalves(parts, combine), width, combine);
  };
  if (lanes <= mostLanesReadingAll)
    return total();

  Value own = b.valueOf(team + b.threadField(1, width));
  b.branch(b.isZero(b.threadField(width, lanes / width)), [&] {
    StoreOp::create(b, exchange.pointer, own, b.boolean(true), wordOf(total()), 0, bytes);
  });
  b.barrier(plan::Scope::Group);
  return valueOf(LoadOp::create(b, word.getType(), exchange.pointer, own, 0, bytes).getResult(0));
}

Value foldHalves(Values values, Combine combine) {
  for (size_t half = values.size() / 2; half > 0; half /= 2)
    for (size_t i = 0; i < half; ++i)
      values[i] = combine(values[i], values[i + half]);
  return values.front();
}

} // namespace kgen::lane
