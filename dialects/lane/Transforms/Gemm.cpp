#include "dialects/lane/Transforms/Gemm.h"

#include "dialects/lane/Transforms/Team.h"
#include "dialects/row/Transforms/Graph.h"

using namespace mlir;

namespace kgen::lane {

row::TensorAttr OperandSweep::resultOf(plan::GemmOp gemm) {
  return cast<row::StoreOp>(*gemm.getContraction()->user_begin()).getTensor();
}

Values OperandSweep::take(int64_t band, const Index &column, int64_t count,
                          MutableArrayRef<Value> riders) {
  Builder &b = e.b;
  int64_t length = op.getBandLength();
  // A band that ends in the middle of a run is taken an element at a time.
  int64_t together = length % count == 0 ? count : 1;
  Values operands;
  for (int64_t offset = 0; offset < count; offset += together) {
    Clamped place = b.clamp(column + offset, length);
    Index first = place.index + band * length;
    for (Value x : e.run(op.getOperand(), first, together))
      operands.push_back(b.select(place.isValid, x, 0.0));

    for (auto [rider, sum] : llvm::zip(op.getRiders(), riders)) {
      row::MapOp product = row::definingMap(row::skipReshapes(rider), row::Fn::Mul);
      Value total = sum;
      for (int64_t i = 0; i < together; ++i)
        total = product ? b.fma(e.at(product.getInputs()[0], first + i),
                                e.at(product.getInputs()[1], first + i), total)
                        : b.add(total, e.at(rider, first + i));
      sum = b.select(place.isValid, total, sum);
    }
    for (auto store : gemm.getRegion().getOps<row::StoreOp>())
      if (store.getValue() != op.getResult())
        e.arrayOf(store.getTensor())
            .write(b, first, e.run(store.getValue(), first, together),
                   b.both(storeMask, place.isValid));
  }
  return operands;
}

void prefetchSlice(Builder &b, const Arguments &arguments, plan::GemmOp gemm, Value token,
                   const Index &slice, const Index &taker, int64_t takers) {
  constexpr int64_t lineBytes = 64;
  plan::ContractionOp op = gemm.getContraction();
  int64_t length = op.getBandLength();
  int64_t columns = op.getSplit().getChunk() * op.getSplit().getChunks();
  for (auto load : gemm.getRegion().getOps<row::LoadOp>()) {
    row::TensorAttr tensor = load.getTensor();
    int64_t size = tensor.getElementCount();
    if (tensor.getExtent() != row::Extent::PerToken || size % length != 0 ||
        size > row::sizeOf(op.getOperand()))
      continue;
    Value pointer = arguments.arrayOf(tensor, token).pointer;
    int64_t bytes = row::byteWidth(tensor.getStorage());
    Deal lines{llvm::divideCeilSigned(columns * bytes, lineBytes), taker, takers};
    lines.forEach(b, {8, 1}, [&](const Clamped &line) {
      Index column = b.clamp(slice * columns + line.index * (lineBytes / bytes), length).index;
      for (int64_t first = 0; first < size; first += length)
        PrefetchOp::create(b, pointer, b.valueOf(column.variablePart()), first + column.least(),
                           bytes);
    });
  }
}

Value paddedWeight(Evaluator &e, plan::ContractionOp op, const Index &output, const Index &band,
                   const Index &column) {
  Builder &b = e.b;
  Clamped row = b.clamp(output, op.getOutputs());
  Clamped place = b.clamp(column, op.getBandLength());
  Index position =
      row.index * row::sizeOf(op.getOperand()) + band * op.getBandLength() + place.index;
  return b.select(b.both(row.isValid, place.isValid), e.at(op.getWeights(), position), 0.0);
}

} // namespace kgen::lane
