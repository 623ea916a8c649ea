#include "dialects/plan/Conversions/PlanToLane/Evaluator.h"

#include "dialects/plan/Conversions/PlanToLane/Elementwise.h"
#include "dialects/plan/Conversions/PlanToLane/Exchange.h"
#include "dialects/plan/Conversions/PlanToLane/Reduce.h"
#include "dialects/plan/Conversions/PlanToLane/Rounding.h"
#include "dialects/row/Transforms/Graph.h"

#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;

namespace kgen::lane {

constexpr int deepestRecursion = 200;

Evaluator::Evaluator(Builder &b, const Arguments &arguments, const row::IntegerRanges &ranges,
                     Value token, const Index &piece)
    : b(b), arguments(arguments), ranges(ranges), token(token), piece(piece), scope(b.depth()),
      identity((piece == 0 ? token : b.valueOf(piece)).getAsOpaquePointer()) {}

Type Evaluator::typeOf(Value value) const {
  if (!row::kindOf(value).isInteger(64))
    return row::kindOf(value);
  return b.getIntegerType(ranges.of(value).fits32Bits() ? 32 : 64);
}

Value Evaluator::convert(Value element, Value to) {
  Type type = typeOf(to);
  return element.getType() == type ? element : b.resize(element, type.getIntOrFloatBitWidth());
}

MemoryView Evaluator::viewOf(row::TensorAttr tensor) {
  auto found = views.find(tensor);
  if (found != views.end())
    return found->second;
  b.inScope(scope, [&] { views[tensor] = arguments.viewOf(tensor, token); });
  return views.at(tensor);
}

void Evaluator::readAsBlock(row::TensorAttr tensor, const RowBlock &block) {
  viewOf(tensor);
  views[tensor].block = block;
}

size_t Evaluator::scopeOf(Value value) const {
  return scopes.lookup_or(value.getParentBlock(), scope);
}

Value Evaluator::at(Value value, const Index &index) {
  if (auto conversion = value.getDefiningOp<plan::ConvertOp>(); conversion && !kept.contains(value))
    return at(conversion.getInput(), index);
  return b.remember(keyOf(value, index), scopeOf(value), [&]() -> Values {
    if (auto found = kept.find(value); found != kept.end())
      return {convert(read(found->second, row::sizeOf(value), index), value)};
    Operation *op = value.getDefiningOp();
    llvm::SaveAndRestore deeper(nesting, nesting + 1);
    if (nesting > deepestRecursion)
      computeChainsInto(op, index);
    Value result = convert(compute(op, index), value);
    if (StringAttr name = row::nameOf(op);
        name && isa<OpResult>(result) && !isa<NameLoc>(result.getLoc()))
      result.setLoc(NameLoc::get(name));
    return {result};
  })[0];
}

void Evaluator::computeChainsInto(Operation *last, const Index &index) {
  auto isPending = [&](Value value) {
    return !kept.contains(value) && row::isPointwise(value.getDefiningOp()) &&
           !b.remembers(keyOf(value, index), scopeOf(value));
  };
  SmallVector<Operation *> path;
  if (row::isPointwise(last))
    path.push_back(last);
  while (!path.empty()) {
    OperandRange operands = path.back()->getOperands();
    if (auto next = llvm::find_if(operands, isPending); next != operands.end())
      path.push_back((*next).getDefiningOp());
    else if (Operation *ready = path.pop_back_val(); ready != last)
      at(ready->getResult(0), index);
  }
}

Values Evaluator::vectorAt(Value value, const Index &first, int64_t count) {
  Values elements;
  for (int64_t i = 0; i < count; ++i)
    elements.push_back(at(value, first + i));
  return elements;
}

Index Evaluator::ownIndex(int64_t size, int64_t lanes, int64_t reg) {
  return b.clamp(b.threadField(1, lanes) + reg * lanes, size).index;
}

Value Evaluator::read(const Kept &held, int64_t size, const Index &index) {
  if (held.lanes == 0)
    return held.memory.read(b, index);
  int64_t last = std::ssize(held.registers) - 1;
  if (index == ownIndex(size, held.lanes, last))
    return held.registers[last];
  auto [reg, lane] = b.divide(index, held.lanes);
  auto fetch = [&](int64_t number) {
    if (lane == b.threadField(1, held.lanes))
      return held.registers[number];
    Index copy = b.threadField(held.lanes, b.subgroup() / held.lanes);
    // Where the whole subgroup has one token, the first copy will do.
    return shuffle(b, held.registers[number], sharesSubgroup ? copy * held.lanes + lane : lane);
  };
  Value result = fetch(reg.least());
  for (int64_t number = reg.least() + 1; number <= std::min(reg.most(), last); ++number)
    if ((number - reg.least()) % reg.alignment(64) == 0)
      result = b.select(b.eq(b.valueOf(reg), number), fetch(number), result);
  return result;
}

Value Evaluator::compute(Operation *any, const Index &index) {
  return TypeSwitch<Operation *, Value>(any)
      .Case([&](row::IotaOp) { return b.valueOf(index); })
      .Case([&](row::TokenOp) { return token; })
      .Case([&](row::TokensOp) { return arguments.tokens(); })
      .Case([&](row::SizeOp op) {
        return b.valueOf(op.getSize(), typeOf(op).getIntOrFloatBitWidth());
      })
      .Case([&](row::HeightOp op) { return arguments.heightOf(op.getTensor()); })
      .Case([&](row::GivenOp op) { return arguments.isGiven(op.getTensor()); })
      .Case([&](plan::ReduceOp op) { return reduceInOrder(*this, op, index); })
      .Case<row::ConstantOp, row::LoadOp, row::LookupOp, row::MapOp, row::RoundOp, row::ViewOp,
            row::WindowOp, row::PieceOp, row::ConcatOp, row::GatherOp, row::TakeOp>(
          [&](auto op) { return element(op, index); })
      .Default(
          [](Operation *) -> Value { llvm_unreachable("checkComplete refuses any other op"); });
}

Value Evaluator::element(row::ConstantOp op, const Index &) {
  if (auto real = dyn_cast<FloatAttr>(op.getValue()))
    return b.f32(real.getValueAsDouble());
  return b.constant(typeOf(op), cast<IntegerAttr>(op.getValue()).getValue().getSExtValue());
}

Value Evaluator::element(row::LoadOp op, const Index &index) {
  row::TensorAttr tensor = op.getTensor();
  if (tensor.getExtent() != row::Extent::Scalar)
    return viewOf(tensor).read(b, index);
  Value value = arguments.valueOf(tensor);
  return tensor.getStorage() == row::Storage::Bool ? b.ne(value, 0) : value;
}

Value Evaluator::missing(Value value) {
  return b.constant(typeOf(value), row::kindOf(value).isInteger(64) ? -1 : 0);
}

Value Evaluator::element(row::MapOp op, const Index &index) {
  Values inputs;
  bool needs64Bits = typeOf(op).isInteger(64);
  for (Value input : op.getInputs()) {
    inputs.push_back(at(input, index));
    needs64Bits |= inputs.back().getType().isInteger(64);
  }
  for (Value &input : inputs)
    if (needs64Bits && input.getType().isInteger(32))
      input = b.resize(input, 64);
  return applyMap(b, op, inputs);
}

Value Evaluator::element(row::RoundOp op, const Index &index) {
  row::Storage storage = op.getStorage();
  int64_t bytes = row::byteWidth(storage);
  if (storage == row::Storage::U32)
    return b.bitAnd(b.resize(at(op.getInput(), index), 64), UINT32_MAX);
  if (bytes >= 4 || storage == row::Storage::Bool)
    return at(op.getInput(), index); // Converting to the result's type drops any high bits.
  // Neighbours are rounded together, as a store or a matrix instruction wants them.
  int64_t count = !index.isConstant() && row::sizeOf(op) % 2 == 0 ? index.alignment(2) : 1;
  int64_t slot = index.least() % count;
  Index first = index + -slot;
  Value word = b.remember({identity, op, count, first}, b.depth(), [&] {
    return Values{pack(b, storage, vectorAt(op.getInput(), first, count))};
  })[0];
  return unpack(b, storage, word, slot);
}

Value Evaluator::element(row::ViewOp op, const Index &index) {
  Index position = static_cast<int64_t>(op.getOffset());
  Index rest = index;
  ArrayRef<int64_t> shape = row::shapeOf(op);
  for (int64_t axis = std::ssize(shape) - 1; axis >= 0;) {
    // Axes that are contiguous in the input need not be told apart.
    int64_t stride = op.getStrides()[axis];
    int64_t length = shape[axis--];
    while (length > 1 && axis >= 0 &&
           (shape[axis] == 1 || op.getStrides()[axis] == stride * length))
      length *= shape[axis--];
    auto [outer, inner] = axis < 0 ? std::pair(Index(), rest) : b.divide(rest, length);
    position = position + inner * stride;
    rest = outer;
  }
  return at(op.getInput(), position);
}

Value Evaluator::element(row::WindowOp op, const Index &index) {
  row::AroundAxis shape(row::shapeOf(op.getInput()), static_cast<int64_t>(op.getAxis()));
  auto [leading, inner] = b.divide(index, shape.inner);
  auto [outer, place] = b.divide(leading, op.getLength().getCapacity());
  bool isSafe = !op.getOverhangs() && b.isBelow(place, op.getLength());
  if (row::SizeAttr count = op.getCountAttr()) {
    Index run;
    std::tie(outer, run) = b.divide(outer, count.getCapacity());
    isSafe &= b.isBelow(run, count);
    place = place + b.scale(run, op.getLength());
  }
  place = b.shift(place, op.getStart(), op.getWithin(), isSafe);
  return at(op.getInput(), (outer * shape.length + place) * shape.inner + inner);
}

Value Evaluator::element(row::PieceOp op, const Index &index) {
  return at(op.getInput(), piece * row::sizeOf(op) + index);
}

Value Evaluator::element(row::ConcatOp op, const Index &index) {
  auto axis = static_cast<int64_t>(op.getAxis());
  row::AroundAxis shape(row::shapeOf(op), axis);
  auto [outer, within] = b.divide(index, shape.length * shape.inner);
  Value result;
  int64_t first = 0;
  for (Value input : op.getInputs()) {
    int64_t count = row::shapeOf(input)[axis] * shape.inner;
    if (within.least() < first + count && within.most() >= first) {
      Clamped part = b.clamp(within, count, first);
      Value candidate = convert(at(input, outer * count + part.index), op);
      result = result ? b.select(part.isValid, candidate, result) : candidate;
    }
    first += count;
  }
  return result;
}

Clamped Evaluator::check(Value ids, const Index &index, int64_t length) {
  Value id = at(ids, index);
  if (ranges.of(ids).isWithin(0, length - 1) && !matchPattern(id, m_Constant()))
    return {b.indexOf(id, length - 1), nullptr};
  Values checked =
      b.remember({identity, ids.getAsOpaquePointer(), -length, index}, scopeOf(ids), [&] {
        Value isValid = b.bitAnd(b.ge(id, 0), b.le(id, length - 1));
        return Values{b.resize(b.select(isValid, id, 0), 32), isValid};
      });
  return {b.indexOf(checked[0], length - 1), checked[1]};
}

Value Evaluator::element(row::GatherOp op, const Index &index) {
  row::AroundAxis shape(row::shapeOf(op.getInput()), static_cast<int64_t>(op.getAxis()));
  auto [leading, inner] = b.divide(index, shape.inner);
  auto [outer, which] = b.divide(leading, row::sizeOf(op.getIds()));
  Clamped id = check(op.getIds(), which, shape.length);
  Value found = at(op.getInput(), (outer * shape.length + id.index) * shape.inner + inner);
  return b.select(id.isValid, convert(found, op), missing(op));
}

Value Evaluator::element(row::TakeOp op, const Index &index) {
  int64_t length = row::shapeOf(op.getInput()).back();
  Index outer = b.divide(index, row::sizeOf(op) / (row::sizeOf(op.getInput()) / length)).first;
  Clamped id = check(op.getIds(), index, length);
  return b.select(id.isValid, convert(at(op.getInput(), outer * length + id.index), op),
                  missing(op));
}

} // namespace kgen::lane
