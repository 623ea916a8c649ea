#include "dialects/row/Transforms/LongRow.h"

using namespace mlir;

namespace kgen::row {

LongRow::LongRow(GraphBuilder &b, int64_t length, SizeAttr live, SizeAttr livePieces, bool spreads)
    : b(b), length(length), pieces(llvm::divideCeilSigned(length, pieceLength)), live(live),
      livePieces(livePieces && livePieces.getCapacity() == pieces ? livePieces : nullptr),
      spreads(spreads) {}

Value LongRow::cut(Value row) const {
  row = b.reshape(row, length);
  if (int64_t missing = pieces * pieceLength - length)
    row = b.concat(row, b.full(missing, kindOf(row), 0), 0);
  return b.reshape(row, shape());
}

Value LongRow::isBeforeEnd(Value positions) const {
  Value end = live ? SizeOp::create(b, RankedTensorType::get({}, b.getI64Type()), live)
                   : b.integers({}, length);
  return b.map(Fn::Lt, {positions, b.stretchOver(end, shapeOf(positions))});
}

Value LongRow::fillLastPiece(Value value, Value filler) const {
  if (live ? livePieces && live.getMultiple() % pieceLength == 0 : length % pieceLength == 0)
    return value;
  Value positions = b.reshape(b.positions(pieces * pieceLength, 0), shape());
  return b.map(Fn::Where, {isBeforeEnd(positions), value, b.stretchOver(filler, shape())});
}

Value LongRow::isLive(ArrayRef<int64_t> shape) const {
  return isBeforeEnd(b.map(Fn::Mul, {b.positions(shape, 0), b.integers(shape, pieceLength)}));
}

Value LongRow::reducePieces(Combiner combiner, Value value, Value neutral) const {
  Value each = b.reduce(combiner, fillLastPiece(value, neutral), 1);
  return spreads ? AsideOp::create(b, each.getType(), each, livePieces) : each;
}

Value LongRow::passOn(Value result) const {
  return spreads ? AsideOp::create(b, result.getType(), result, SizeAttr()) : result;
}

Value LongRow::reduce(Combiner combiner, Value row) const {
  Value each = reducePieces(combiner, cut(row), b.neutral({}, kindOf(row), combiner));
  return passOn(b.reduce(combiner, each, 0, livePieces));
}

} // namespace kgen::row
