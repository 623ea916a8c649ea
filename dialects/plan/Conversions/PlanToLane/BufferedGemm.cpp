#include "dialects/plan/Conversions/PlanToLane/BufferedGemm.h"

#include "dialects/plan/Conversions/PlanToLane/Exchange.h"

using namespace mlir;

namespace kgen::lane {

BufferedGemm::BufferedGemm(Builder &b, const Arguments &arguments, plan::GemmOp gemm,
                           const GroupPlace &place)
    : b(b), arguments(arguments), gemm(gemm), op(gemm.getContraction()), split(op.getSplitAttr()),
      place(place), width(b.subgroup()), lane(b.threadField(1, width)),
      tokens(plan::gridOf(gemm).tokensPerTile),
      elementsPerLine(std::max<int64_t>(b.target.getCacheLine() / 2, 1)),
      operands(allocateLocal(b, op.getVia().front())), pitch(pitchOf(op.getVia().front())),
      ranges(gemm) {}

LaneToken BufferedGemm::tokenAt(const Index &slot) {
  return {b, arguments.tokens(), place.tile, tokens, slot};
}

Value BufferedGemm::sumOfLanes(Value value, int64_t lanes) {
  return foldLanes(b, value, lanes, [&](Value x, Value y) { return b.add(x, y); });
}

void BufferedGemm::storeSum(const LaneToken &token, const Index &column, Value sum, Value mask) {
  arguments.viewOf(OperandPass::resultOf(gemm), token.number)
      .write(b, place.part * row::shapeOf(op).back() + column, sum, b.both(token.isLive, mask));
}

void BufferedGemm::sweepChunk(const LaneToken &token, VectorSink sink) {
  Evaluator e(b, arguments, ranges, token.number);
  OperandPass pass(e, gemm, token.isLive);
  int64_t vector = split.getVector();
  int64_t sideSums = op.getSideSumCount();
  Values sums(split.getBands() * sideSums, b.f32(0));
  sums = b.loop(split.getChunk() / (vector * width), {}, sums, [&](const Index &step, Values all) {
    Index column = place.part * split.getChunk() + step * (vector * width) + lane * vector;
    sink(step, pass.take(column, vector, all));
    return all;
  });
  for (int64_t r = 0; r < sideSums; ++r) {
    for (int64_t band = 1; band < split.getBands(); ++band)
      sums[r] = b.add(sums[r], sums[band * sideSums + r]);
    storeSum(token, op.getOutputs() + r, sumOfLanes(sums[r], width), b.isZero(lane));
  }
}

void BufferedGemm::prefetch(const LaneToken &token, const Index &line) {
  Value next = b.min(b.add(token.number, tokens), b.sub(arguments.tokens(), 1));
  int64_t length = op.getBandLength();
  Index column = b.clamp(place.part * split.getChunk() + line * elementsPerLine, length).index;
  for (auto hint : gemm.getOps<plan::PrefetchOp>())
    for (auto tensor : hint.getTensors().getAsRange<row::TensorAttr>())
      for (int64_t first = 0; first < tensor.getElementCount(); first += length)
        PrefetchOp::create(b, arguments.viewOf(tensor, next).pointer,
                           b.valueOf(column.variablePart()), first + column.least(),
                           row::byteWidth(tensor.getStorage()));
}

} // namespace kgen::lane
