#include "dialects/plan/Conversions/PlanToLane/CpuGemm.h"

#include "dialects/plan/Conversions/PlanToLane/Team.h"
#include "dialects/plan/Transforms/Workload.h"

using namespace mlir;

namespace kgen::lane {

CpuGemm::CpuGemm(Builder &b, const Arguments &arguments, plan::GemmOp gemm, const Placement &place)
    : b(b), arguments(arguments), gemm(gemm), op(gemm.getContraction()), split(op.getSplit()),
      place(place), width(b.machine.subgroup), lane(b.threadField(1, width)),
      tokens(plan::gridOf(gemm, b.machine).tokensPerTile),
      terms(split.getBands() * split.getChunk()), ranges(gemm) {}

Token CpuGemm::tokenAt(const Index &slot) {
  return {b, arguments.tokens(), place.tile, tokens, slot};
}

Value CpuGemm::sumOfLanes(Value value, int64_t lanes) {
  return foldLanes(b, value, lanes, [&](Value x, Value y) { return b.add(x, y); });
}

void CpuGemm::storeSum(const Token &token, const Index &column, Value sum, Value mask) {
  arguments.arrayOf(OperandSweep::resultOf(gemm), token.number)
      .write(b, place.part * row::shapeOf(op).back() + column, sum, b.both(token.isLive, mask));
}

void CpuGemm::sweepChunk(const Token &token, RunSink sink) {
  Evaluator e(b, arguments, ranges, token.number);
  OperandSweep sweep(e, gemm, token.isLive);
  int64_t run = split.getRun();
  int64_t riders = std::ssize(op.getRiders());
  Values sums(split.getBands() * riders, b.f32(0));
  sums = b.loop(split.getChunk() / (run * width), {}, sums, [&](const Index &step, Values all) {
    Index column = place.part * split.getChunk() + step * (run * width) + lane * run;
    sink(step, sweep.take(column, run, all));
    return all;
  });
  for (int64_t r = 0; r < riders; ++r) {
    for (int64_t band = 1; band < split.getBands(); ++band)
      sums[r] = b.add(sums[r], sums[band * riders + r]);
    storeSum(token, op.getOutputs() + r, sumOfLanes(sums[r], width), b.isZero(lane));
  }
}

void CpuGemm::prefetch(const Token &token, const Index &line) {
  Value next = b.min(b.add(token.number, tokens), b.sub(arguments.tokens(), 1));
  int64_t length = op.getBandLength();
  Index column = b.clamp(place.part * split.getChunk() + line * elementsPerLine, length).index;
  for (Operation &access : *gemm.getBody()) {
    auto tensor = access.getAttrOfType<row::TensorAttr>("tensor");
    if (!tensor || tensor.getExtent() != row::Extent::PerToken ||
        tensor.getElementCount() % length != 0 ||
        tensor.getElementCount() > row::sizeOf(op.getOperand()))
      continue;
    for (int64_t first = 0; first < tensor.getElementCount(); first += length)
      PrefetchOp::create(b, arguments.arrayOf(tensor, next).pointer,
                         b.valueOf(column.variablePart()), first + column.least(),
                         row::byteWidth(tensor.getStorage()));
  }
}

} // namespace kgen::lane
