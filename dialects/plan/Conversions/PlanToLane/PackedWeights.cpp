#include "dialects/plan/Conversions/PlanToLane/PackedWeights.h"

#include "dialects/plan/Conversions/PlanToLane/CyclicLoop.h"
#include "dialects/plan/Conversions/PlanToLane/Evaluator.h"
#include "dialects/plan/Conversions/PlanToLane/Rounding.h"

using namespace mlir;
using kgen::plan::Coordinate;
using kgen::plan::Field;
using kgen::row::Storage;

namespace kgen::lane {
namespace {

MemoryView wordsAt(Builder &b, Value packed, int64_t offset, plan::PackingAttr packing) {
  Storage storage = packing.getType().isF32() ? Storage::F32 : Storage::I32;
  return {advance(b, packed, b.i64(offset), 1, storage), storage, packing.getBytes() / 4,
          b.target.getAccessBytes()};
}

/// The weight that lies at `position`, or 0 where that is padding.
Value weightAt(Evaluator &e, Value weights, const Index &position) {
  Builder &b = e.b;
  plan::PackingAttr packing = plan::packingOf(weights);
  auto along = [&](Coordinate coordinate) {
    return coordinateAt(b, packing, position, coordinate);
  };
  int64_t depth = row::shapeOf(weights)[1];
  int64_t bandLength = depth / packing.getExtent(Coordinate::Band);
  Clamped output = b.clamp(along(Coordinate::Output), row::shapeOf(weights)[0]);
  Clamped column = b.clamp(along(Coordinate::Column), bandLength);
  Value weight =
      e.at(weights, output.index * depth + along(Coordinate::Band) * bandLength + column.index);
  return b.select(b.both(output.isValid, column.isValid), weight, 0.0);
}

Value packedWord(Evaluator &e, Value weights, const Index &word) {
  Builder &b = e.b;
  plan::PackingAttr packing = plan::packingOf(weights);
  if (packing.getType().isF32())
    return weightAt(e, weights, word);
  Value first = weightAt(e, weights, word * 2);
  Value second = weightAt(e, weights, word * 2 + 1);
  Index term = coordinateAt(b, packing, word * 2, Coordinate::Term);
  Value high = bf16Term(b, first, second, false);
  return b.select(b.isZero(term), high, bf16Term(b, first, second, true));
}

} // namespace

Index coordinateAt(Builder &b, plan::PackingAttr packing, const Index &position,
                   Coordinate coordinate) {
  Index sum;
  Index rest = position;
  for (const plan::Digit &digit : packing.getDigits()) {
    auto [higher, value] = b.divide(rest, digit.radix);
    if (digit.coordinate == coordinate)
      sum = sum + value * digit.stride;
    rest = higher;
  }
  return sum;
}

PackedWeights::PackedWeights(Builder &b, const Arguments &arguments, plan::ContractionOp op)
    : packing(op.getPacking()) {
  auto load = op.getWeights().getDefiningOp<plan::PackedLoadOp>();
  words = wordsAt(b, arguments.valueOf(load.getWeight()), load.getOffset(), packing);
}

Index PackedWeights::wordAt(std::initializer_list<std::pair<Field, Index>> fields) const {
  Index word;
  for (const auto &[field, value] : fields)
    word = word + value * packing.getWordStride(field);
  return word;
}

Values PackedWeights::fragmentAt(Builder &b, const Index &first) const {
  int64_t count = packing.getWordsPerLane();
  Values fragment;
  if (!packing.isLoadedAsBlocks()) {
    for (int64_t word = 0; word < count; ++word)
      fragment.push_back(words.read(b, first + b.threadField(1, b.subgroup()) * count + word));
    return fragment;
  }
  return b.remember({nullptr, words.pointer.getAsOpaquePointer(), 0, first}, words.scope, [&] {
    int64_t bytes = packing.getType().getWidth() / 8;
    Index element = first * (4 / bytes);
    SmallVector<Type> types(count, b.getI32Type());
    return llvm::to_vector_of<Value, 8>(BlockLoadOp::create(b, types, words.pointer,
                                                            b.valueOf(element.variablePart()),
                                                            element.least(), bytes)
                                            .getValues());
  });
}

Value bf16Term(Builder &b, Value first, Value second, bool isLow) {
  Value high = packFactors(b, first, second);
  if (!isLow)
    return high;
  return packFactors(b, b.sub(first, unpack(b, Storage::BF16, high, 0)),
                     b.sub(second, unpack(b, Storage::BF16, high, 1)));
}

void lowerPack(Builder &b, plan::PackOp op) {
  Arguments arguments(b, op);
  row::IntegerRanges ranges(op);
  Value packed = b.function.getArgument(1);
  Index group = b.indexOf(GroupOp::create(b, b.getI32Type()), op.getGroups() - 1);
  Index taker = group * op.getThreads() + b.threadField(1, op.getThreads());
  for (auto part : op.getOps<plan::PackedStoreOp>()) {
    Value weights = part.getValue();
    plan::PackingAttr packing = plan::packingOf(weights);
    Storage storage = op.getWeight().getStorage();
    MemoryView to = packing ? wordsAt(b, packed, part.getOffset(), packing)
                            : MemoryView{advance(b, packed, b.i64(part.getOffset()), 1, storage),
                                         storage, row::sizeOf(weights)};
    int64_t each = packing ? packing.getWordsPerLane() : 1;
    Evaluator e(b, arguments, ranges, b.i64(0));
    CyclicLoop{to.size / each, taker, op.getGroups() * op.getThreads()}.forEach(
        b, {}, [&](const Clamped &item) {
          Values values;
          for (int64_t i = 0; i < each; ++i)
            values.push_back(packing ? packedWord(e, weights, item.index * each + i)
                                     : e.at(weights, item.index));
          to.write(b, item.index * each, values, item.isValid);
        });
  }
}

} // namespace kgen::lane
