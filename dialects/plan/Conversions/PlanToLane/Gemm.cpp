#include "dialects/plan/Conversions/PlanToLane/Gemm.h"

#include "dialects/plan/Conversions/PlanToLane/Rounding.h"
#include "dialects/row/Transforms/Graph.h"

using namespace mlir;

namespace kgen::lane {

row::TensorAttr OperandSweep::resultOf(plan::GemmOp gemm) {
  return cast<row::StoreOp>(*gemm.getContraction()->user_begin()).getTensor();
}

Value OperandSweep::addTerm(Value sum, Value rider, const Index &position) {
  row::MapOp product = row::definingMap(row::skipReshapes(rider), row::Fn::Mul);
  if (!product)
    return e.b.add(sum, e.at(rider, position));
  return e.b.fma(e.at(product.getInputs()[0], position), e.at(product.getInputs()[1], position),
                 sum);
}

SmallVector<Values> OperandSweep::take(const Index &column, int64_t count,
                                       MutableArrayRef<Value> sums) {
  Builder &b = e.b;
  int64_t length = op.getBandLength();
  size_t riders = op.getRiders().size();
  // A band that ends in the middle of a run is taken an element at a time.
  // So are misaligned outputs, whose elements would each hold a register until they are stored.
  bool storesSingly =
      llvm::any_of(gemm.getRegion().getOps<row::StoreOp>(), [&](row::StoreOp store) {
        return e.arrayOf(store.getTensor()).widestBytes ==
               row::byteWidth(store.getTensor().getStorage());
      });
  int64_t together = length % count == 0 && !storesSingly ? count : 1;
  SmallVector<Values> bands(op.getSplit().getBands());
  for (int64_t offset = 0; offset < count; offset += together) {
    Clamped place = b.clamp(column + offset, length);
    // Column by column, so that what the bands share is soon out of its registers.
    for (int64_t i = 0; i < together; ++i) {
      for (auto [band, operands] : llvm::enumerate(bands)) {
        Index position = place.index + static_cast<int64_t>(band) * length + i;
        operands.push_back(b.select(place.isValid, e.at(op.getOperand(), position), 0.0));
        for (auto [r, rider] : llvm::enumerate(op.getRiders())) {
          Value &sum = sums[(band * riders + r) % sums.size()];
          sum = b.select(place.isValid, addTerm(sum, rider, position), sum);
        }
      }
    }
    for (auto store : gemm.getRegion().getOps<row::StoreOp>())
      for (int64_t first = 0; store.getValue() != op.getResult() && first < row::sizeOf(store);
           first += length)
        e.arrayOf(store.getTensor())
            .write(b, place.index + first, e.run(store.getValue(), place.index + first, together),
                   b.both(storeMask, place.isValid));
    if (storesSingly)
      b.flushStores();
  }
  return bands;
}

Value bf16Term(Builder &b, Value first, Value second, bool isLow) {
  constexpr row::Storage bf16 = row::Storage::BF16;
  Value high = packFactors(b, first, second);
  if (!isLow)
    return high;
  return packFactors(b, b.sub(first, unpack(b, bf16, high, 0)),
                     b.sub(second, unpack(b, bf16, high, 1)));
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
