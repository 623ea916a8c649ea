#include "dialects/plan/Conversions/PlanToLane/Gemm.h"

using namespace mlir;

namespace kgen::lane {

row::TensorAttr OperandPass::resultOf(plan::GemmOp gemm) {
  return cast<row::StoreOp>(*gemm.getContraction()->user_begin()).getTensor();
}

Value OperandPass::addTerm(Value sum, ValueRange terms, const Index &position) {
  Value first = e.at(terms.front(), position);
  return terms.size() == 1 ? e.b.add(sum, first)
                           : e.b.fma(first, e.at(terms.back(), position), sum);
}

SmallVector<Values> OperandPass::take(const Index &column, int64_t count,
                                      MutableArrayRef<Value> sums) {
  Builder &b = e.b;
  int64_t length = op.getBandLength();
  int64_t sideSums = op.getSideSumCount();
  // A band that ends in the middle of a vector is taken an element at a time.
  // So are misaligned outputs, whose elements would each hold a register until they are stored.
  bool storesSingly = llvm::any_of(gemm.getOps<row::StoreOp>(), [&](row::StoreOp store) {
    return e.viewOf(store.getTensor()).widestBytes ==
           row::byteWidth(store.getTensor().getStorage());
  });
  int64_t together = length % count == 0 && !storesSingly ? count : 1;
  SmallVector<Values> bands(op.getSplitAttr().getBands());
  for (int64_t offset = 0; offset < count; offset += together) {
    Clamped place = b.clamp(column + offset, length);
    // Column by column, so that what the bands share is soon out of its registers.
    for (int64_t i = 0; i < together; ++i) {
      for (auto [band, operands] : llvm::enumerate(bands)) {
        Index position = place.index + static_cast<int64_t>(band) * length + i;
        operands.push_back(b.select(place.isValid, e.at(op.getOperand(), position), 0.0));
        for (auto [r, terms] : llvm::enumerate(op.getSideSums())) {
          Value &sum = sums[(band * sideSums + r) % sums.size()];
          sum = b.select(place.isValid, addTerm(sum, terms, position), sum);
        }
      }
    }
    for (auto store : gemm.getOps<row::StoreOp>())
      for (int64_t first = 0; store.getValue() != op.getResult() && first < row::sizeOf(store);
           first += length)
        e.viewOf(store.getTensor())
            .write(b, place.index + first,
                   e.vectorAt(store.getValue(), place.index + first, together),
                   b.both(storeMask, place.isValid));
    if (storesSingly)
      b.flushStores();
  }
  return bands;
}

} // namespace kgen::lane
