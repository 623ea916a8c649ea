#include "dialects/row/Transforms/IntegerRanges.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace kgen::row {
namespace {

__extension__ using Wide = __int128;

/// The range of some values, or all integers if one of them overflows.
Range spanning(std::initializer_list<Wide> values) {
  auto [least, most] = std::minmax(values);
  if (least < Range().least || most > Range().most)
    return {};
  return {static_cast<int64_t>(least), static_cast<int64_t>(most)};
}

Range either(Range a, Range b) { return spanning({a.least, a.most, b.least, b.most}); }

Range product(Range a, Wide least, Wide most) {
  return spanning({a.least * least, a.least * most, a.most * least, a.most * most});
}

Range symmetric(Range a) { return spanning({a.least, a.most, -Wide(a.least), -Wide(a.most)}); }

Range rangeOf(Storage storage) {
  int64_t bits = 8 * byteWidth(storage);
  if (!factsOf(storage).isSigned)
    return {0, static_cast<int64_t>(llvm::maxUIntN(bits))};
  return {llvm::minIntN(bits), llvm::maxIntN(bits)};
}

/// Every number that needs no more bits than those of `a`.
Range sameWidth(Range a) {
  auto largest = static_cast<uint64_t>(std::max(a.most, ~a.least));
  auto ones = llvm::maskTrailingOnes<uint64_t>(llvm::bit_width(largest));
  return {a.least < 0 ? ~static_cast<int64_t>(ones) : 0, static_cast<int64_t>(ones)};
}

} // namespace

IntegerRanges::IntegerRanges(Operation *root) {
  root->walk([&](Operation *op) {
    if (op->getNumResults() == 1 && getElementTypeOrSelf(op->getResult(0)).isInteger(64))
      ranges[op->getResult(0)] = infer(op);
  });
}

Storage IntegerRanges::storageFor(Value value) const {
  if (kindOf(value).isF32())
    return Storage::F32;
  if (kindOf(value).isInteger(1))
    return Storage::Bool;
  return of(value).fits32Bits() ? Storage::I32 : Storage::I64;
}

void IntegerRanges::passOn(Value value, Operation *op) const {
  if (Range range = of(value); range.least != Range().least || range.most != Range().most)
    op->setAttr(rangeAttribute,
                DenseI64ArrayAttr::get(op->getContext(), {range.least, range.most}));
}

Range IntegerRanges::infer(Operation *any) const {
  constexpr Range missing{-1, -1};
  return TypeSwitch<Operation *, Range>(any)
      .Case([](ConstantOp op) { return spanning({cast<IntegerAttr>(op.getValue()).getInt()}); })
      .Case([](IotaOp op) { return Range{0, sizeOf(op) - 1}; })
      .Case([](TopKOp op) { return Range{0, shapeOf(op.getInput()).back() - 1}; })
      .Case([](SizeOp op) { return Range{op.getSize().getLeast(), op.getSize().getMost()}; })
      .Case<TokensOp, HeightOp>([](auto) { return Range{0, INT64_MAX / 2}; })
      .Case([](LoadOp op) { return rangeOf(op.getTensor().getStorage()); })
      .Case([&](LookupOp op) { return either(rangeOf(op.getTensor().getStorage()), missing); })
      .Case([&](RoundOp op) {
        Range all = rangeOf(op.getStorage());
        return of(op.getInput()).isWithin(all.least, all.most) ? of(op.getInput()) : all;
      })
      .Case([&](ReduceOp op) {
        bool sums = op.getCombiner() == Combiner::Sum;
        return product(of(op.getInput()), sums && op.getLive() ? 0 : 1,
                       sums ? shapeOf(op.getInput())[op.getAxis()] : 1);
      })
      .Case([&](TallyOp op) {
        return product(op.getTerms() ? of(op.getTerms()) : Range{1, 1}, 0, sizeOf(op.getIds()));
      })
      .Case<GatherOp, TakeOp>([&](auto op) { return either(of(op.getInput()), missing); })
      .Case([&](MapOp op) { return infer(op); })
      .Case([&](ConcatOp op) {
        Range all = of(op.getInputs().front());
        for (Value input : op.getInputs())
          all = either(all, of(input));
        return all;
      })
      .Default([&](Operation *op) {
        if (auto stated = op->getAttrOfType<DenseI64ArrayAttr>(rangeAttribute))
          return Range{stated[0], stated[1]};
        return op->hasTrait<CopiesElements>() ? of(op->getOperand(0)) : Range();
      });
}

Range IntegerRanges::infer(MapOp op) const {
  Range a = of(op.getInputs().front());
  Range b = of(op.getInputs().back());
  bool shiftIsKnown = b.isWithin(0, 63);
  switch (op.getFn()) {
  case Fn::Add:
    return spanning({Wide(a.least) + b.least, Wide(a.most) + b.most});
  case Fn::Sub:
    return spanning({Wide(a.least) - b.most, Wide(a.most) - b.least});
  case Fn::Mul:
    return product(a, b.least, b.most);
  case Fn::Neg:
  case Fn::Abs:
    return symmetric(a);
  case Fn::Not:
    return {~a.most, ~a.least};
  case Fn::Maximum:
    return {std::max(a.least, b.least), std::max(a.most, b.most)};
  case Fn::Minimum:
    return {std::min(a.least, b.least), std::min(a.most, b.most)};
  case Fn::FloorDiv:
    return a.least >= 0 && b.least >= 0 ? Range{0, a.most} : symmetric(a);
  case Fn::Mod:
    return b.least > 0 ? Range{0, b.most - 1} : either(b, {0, 0});
  case Fn::Shl:
    return shiftIsKnown ? product(a, Wide(1) << b.least, Wide(1) << b.most) : Range();
  case Fn::Shr:
    return shiftIsKnown ? either({a.least >> b.least, a.most >> b.least}, {0, 0}) : Range();
  case Fn::And:
    if (a.least >= 0 || b.least >= 0)
      return {0, a.least >= 0 && (b.least < 0 || a.most < b.most) ? a.most : b.most};
    return sameWidth(either(a, b));
  case Fn::Or:
  case Fn::Xor:
    return sameWidth(either(a, b));
  case Fn::Where:
    return either(of(op.getInputs()[1]), b);
  case Fn::ToInt:
  case Fn::SortKey:
    return rangeOf(Storage::I32);
  case Fn::Bits:
    return {0, UINT32_MAX};
  case Fn::OrderKey:
    return {INT32_MIN + 1, 0x7f800000};
  default:
    return {};
  }
}

} // namespace kgen::row
