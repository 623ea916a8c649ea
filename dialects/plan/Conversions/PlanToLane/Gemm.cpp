#include "dialects/plan/Conversions/PlanToLane/Gemm.h"

using namespace mlir;

namespace kgen::lane {

namespace {

/// A short float that nothing has read yet can stay in its word, beside its neighbour, until now.
Value widenHere(Builder &b, Value value) {
  auto cast = value.getDefiningOp<arith::BitcastOp>();
  if (!cast || !value.use_empty() || !b.origins.contains(value) ||
      cast->getBlock() != b.getInsertionBlock())
    return value;
  cast->moveBefore(b.getInsertionBlock(), b.getInsertionPoint());
  if (Operation *shift = cast.getIn().getDefiningOp();
      isa_and_nonnull<arith::ShLIOp, arith::AndIOp>(shift) && shift->hasOneUse())
    shift->moveBefore(cast);
  return value;
}

/// The stored value as the operand has it, if it does, so that it is rounded only once.
Value roundedValue(row::StoreOp store) {
  for (Operation *user : store.getValue().getUsers())
    if (auto round = dyn_cast<row::RoundOp>(user);
        round && round.getStorage() == store.getTensor().getStorage())
      return round;
  return store.getValue();
}

} // namespace

row::TensorAttr OperandPass::resultOf(plan::GemmOp gemm) {
  return cast<row::StoreOp>(*gemm.getContraction()->user_begin()).getTensor();
}

void OperandPass::addTerms(const Index &position, Value mask, MutableArrayRef<Value> sums) {
  for (auto [sum, terms] : llvm::zip(sums, op.getSideSums())) {
    Value first = widenHere(e.b, e.at(terms.front(), position));
    Value more =
        terms.size() == 1 ? e.b.add(sum, first) : e.b.fma(first, e.at(terms.back(), position), sum);
    sum = e.b.select(mask, more, sum);
  }
}

bool OperandPass::storesSingly() {
  return llvm::any_of(gemm.getOps<row::StoreOp>(), [&](row::StoreOp store) {
    return e.viewOf(store.getTensor()).widestBytes ==
           row::byteWidth(store.getTensor().getStorage());
  });
}

/// A band that ends in the middle of a vector is taken an element at a time. So are misaligned
/// outputs, whose elements would each hold a register until they are stored.
int64_t OperandPass::runLength(int64_t count) {
  return op.getBandLength() % count == 0 && !storesSingly() ? count : 1;
}

void OperandPass::addSideSums(const Index &column, int64_t count, const Index &band,
                              MutableArrayRef<Value> sums) {
  int64_t together = runLength(count);
  for (int64_t offset = 0; offset < count; offset += together) {
    Clamped place = e.b.clamp(column + offset, op.getBandLength());
    for (int64_t i = 0; i < together; ++i)
      addTerms(place.index + band * op.getBandLength() + i, place.isValid, sums);
  }
}

void OperandPass::prefetch(const Index &column, int64_t count) {
  MemoryView rows = e.viewOf(gemm.getPlainOperand());
  int64_t bytes = row::byteWidth(rows.storage);
  int64_t length = op.getBandLength();
  if (rows.widestBytes < 4 || length * bytes % 4 != 0) // A GPU prefetches whole words.
    return;
  for (int64_t first = 0; first < rows.size; first += length)
    for (int64_t offset = 0; offset < count; offset += e.b.target.getCacheLine() / bytes)
      rows.prefetch(e.b, e.b.clamp(column + offset, length).index + first);
}

SmallVector<Values> OperandPass::take(const Index &column, int64_t count,
                                      MutableArrayRef<Value> sums, const Index &firstBand,
                                      int64_t bandCount) {
  Builder &b = e.b;
  int64_t length = op.getBandLength();
  int64_t together = runLength(count);
  SmallVector<Values> bands(bandCount > 0 ? bandCount : op.getSplitAttr().getBands());
  for (int64_t offset = 0; offset < count; offset += together) {
    Clamped place = b.clamp(column + offset, length);
    // Column by column, so that what the bands share is soon out of its registers.
    for (int64_t i = 0; i < together; ++i) {
      for (auto [band, operands] : llvm::enumerate(bands)) {
        Index position = place.index + (firstBand + static_cast<int64_t>(band)) * length + i;
        operands.push_back(b.select(place.isValid, e.at(op.getOperand(), position), 0.0));
        if (size_t sideSums = op.getSideSumCount(); !sums.empty())
          addTerms(position, place.isValid, sums.slice(band * sideSums % sums.size(), sideSums));
      }
    }
    for (auto store : gemm.getOps<row::StoreOp>())
      for (int64_t first = 0; store.getValue() != op.getResult() && first < row::sizeOf(store);
           first += length)
        e.viewOf(store.getTensor())
            .write(b, place.index + first,
                   e.vectorAt(roundedValue(store), place.index + first, together),
                   b.both(storeMask, place.isValid));
    if (storesSingly())
      b.flushStores();
  }
  return bands;
}

} // namespace kgen::lane
