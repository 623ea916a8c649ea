#include "dialects/row/Transforms/LongRow.h"

using namespace mlir;

namespace kgen::row {

LongRow::LongRow(GraphBuilder &b, int64_t length, SizeAttr live, int64_t pieceLength, bool spreads)
    : b(b), length(length), pieceLength(pieceLength),
      pieces(llvm::divideCeilSigned(length, pieceLength)), live(live),
      livePieces(live ? live.inPiecesOf(pieceLength) : nullptr), spreads(spreads) {
  if (livePieces && livePieces.getCapacity() != pieces)
    livePieces = nullptr;
}

Value LongRow::cut(Value row, Value filler) const {
  row = b.reshape(row, length);
  if (int64_t missing = pieces * pieceLength - length)
    row =
        b.concat(row, filler ? b.stretchOver(filler, missing) : b.full(missing, kindOf(row), 0), 0);
  return b.reshape(row, shape());
}

Value LongRow::isBefore(Value positions, SizeAttr end) const {
  Value count = end ? SizeOp::create(b, RankedTensorType::get({}, b.getI64Type()), end)
                    : b.integers({}, length);
  return b.map(Fn::Lt, {positions, b.stretchOver(count, shapeOf(positions))});
}

Value LongRow::fillLastPiece(Value value, Value filler) const {
  if (live ? livePieces && live.getMultiple() % pieceLength == 0 : length % pieceLength == 0)
    return value;
  Value positions = b.reshape(b.positions(pieces * pieceLength, 0), shape());
  return b.map(Fn::Where, {isBefore(positions, live), value, b.stretchOver(filler, shape())});
}

Value LongRow::cutAndFill(Value row, Value filler) const {
  return live ? fillLastPiece(cut(row), filler) : cut(row, filler);
}

Value LongRow::isLive(ArrayRef<int64_t> shape) const {
  return isBefore(b.map(Fn::Mul, {b.positions(shape, 0), b.integers(shape, pieceLength)}), live);
}

Value LongRow::reducePieces(Combiner combiner, Value value, Value neutral) const {
  return passOnEach(b.reduce(combiner, fillLastPiece(value, neutral), 1));
}

SizeAttr LongRow::livePartOf(Value results) const {
  return livePieces ? livePieces.scaled(sizeOf(results) / pieces) : nullptr;
}

Value LongRow::passOnEach(Value results) const {
  return spreads ? AsideOp::create(b, results.getType(), results, livePartOf(results)) : results;
}

Value LongRow::fillDeadPieces(Value results, Value filler) const {
  if (!livePieces)
    return results;
  return b.map(Fn::Where, {isBefore(b.positions(shapeOf(results), 0), livePartOf(results)), results,
                           b.stretchOver(filler, shapeOf(results))});
}

Value LongRow::combine(Combiner combiner, Value results) const {
  return b.reduce(combiner, results, 0, livePieces);
}

Value LongRow::passOn(Value result) const {
  return spreads ? AsideOp::create(b, result.getType(), result, SizeAttr()) : result;
}

Value LongRow::reduce(Combiner combiner, Value row) const {
  return passOn(
      combine(combiner, reducePieces(combiner, cut(row), b.neutral({}, kindOf(row), combiner))));
}

} // namespace kgen::row
