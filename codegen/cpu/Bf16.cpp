// Two floats' halves are regrouped into the parts that stay and the parts that go, so that each
// step of the rounding serves both.
#include "codegen/cpu/Bf16.h"

#include "codegen/llvm/Dialects.h"

using namespace mlir;

namespace kgen::codegen::cpu {
namespace {

/// A NaN that has passed through arithmetic shows in its upper half. Another may not.
Value quieted(LaneBuilder &b, Value x) {
  Operation *source = x.getDefiningOp();
  // With a constant, such as in x * 1, the arithmetic may be folded away.
  if (isa_and_nonnull<arith::AddFOp, arith::SubFOp, arith::MulFOp, math::FmaOp>(source) &&
      llvm::none_of(source->getOperands(), [](Value v) { return matchPattern(v, m_Constant()); }))
    return x;
  Value nan = b.spread(arith::ConstantOp::create(b, b.getF32FloatAttr(NAN)));
  return arith::SelectOp::create(b, arith::CmpFOp::create(b, arith::CmpFPredicate::UNO, x, x), nan,
                                 x);
}

} // namespace

Value roundHalves(LaneBuilder &b, Value low, Value high) {
  auto halves = VectorType::get(2 * b.width, b.getI16Type());
  VectorType words = b.vectorOf(b.getI32Type());
  auto cast = [&](Type type, Value value) -> Value {
    return LLVM::BitcastOp::create(b, type, value);
  };
  auto each = [&](VectorType type, int64_t number) -> Value {
    return arith::ConstantOp::create(
        b, DenseElementsAttr::get(type, b.getIntegerAttr(type.getElementType(), number)));
  };
  Numbers alternate;
  for (int64_t half = 0; half < 2 * b.width; ++half)
    alternate.push_back(half + half % 2 * 2 * b.width);
  auto join = [&](Value even, Value odd) {
    return b.shuffle(cast(halves, even), cast(halves, odd), alternate);
  };
  Value first = cast(words, quieted(b, b.spread(low)));
  Value second = cast(words, quieted(b, b.spread(high)));
  Value kept = join(arith::ShRUIOp::create(b, first, each(words, 16)), second);
  Value lost = join(first, arith::ShLIOp::create(b, second, each(words, 16)));

  // It goes up if more than half is lost, or half of an odd one.
  Value one = each(halves, 1);
  Value excess = arith::OrIOp::create(b, lost, arith::AndIOp::create(b, kept, one));
  Value carry = arith::ShRUIOp::create(b, LLVM::USubSat::create(b, excess, one), each(halves, 15));
  // The saturation and the maximum keep a NaN of all ones from wrapping to a zero.
  Value rounded =
      cast(words, arith::MaxSIOp::create(b, LLVM::UAddSat::create(b, kept, carry), kept));
  return isVarying(low) || isVarying(high) ? rounded : b.extract(rounded, 0);
}

} // namespace kgen::codegen::cpu
