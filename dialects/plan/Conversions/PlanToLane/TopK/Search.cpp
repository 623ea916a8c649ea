// The plain way: each pick searches the row for the best element after the last one.
#include "dialects/plan/Conversions/PlanToLane/Exchange.h"
#include "dialects/plan/Conversions/PlanToLane/Math.h"
#include "dialects/plan/Conversions/PlanToLane/TopK/Methods.h"

using namespace mlir;

namespace kgen::lane {

void search(const Row &row, function_ref<void(const Index &, Value)> emit) {
  Builder &b = row.b;
  Type type = row::kindOf(row.input).isF32() ? b.getI32Type() : row.e.typeOf(row.input);
  unsigned bits = type.getIntOrFloatBitWidth();
  auto precedes = [&](const Values &x, const Values &y) {
    return b.bitOr(b.gt(x[0], y[0]), b.bitAnd(b.eq(x[0], y[0]), b.lt(x[1], y[1])));
  };
  auto takeIf = [&](Value better, const Values &x, const Values &y) {
    return Values{b.select(better, x[0], y[0]), b.select(better, x[1], y[1])};
  };
  auto findAfter = [&](const Index &pick, Values last) {
    Values best{b.constant(type, llvm::minIntN(bits)), b.i32(noId)};
    best = row.scan(0, row.turns.count(), best, [&](const Row::Run &run, Values soFar) {
      for (int64_t i = 0; i < row.vector; ++i) {
        Value x = run.values[i];
        Values next{x.getType().isF32() ? orderKey(b, x) : x, b.valueOf(run.firstId + i)};
        Value isBetween = b.bitAnd(precedes(last, next), precedes(next, soFar));
        soFar = takeIf(b.both(run.isValid, isBetween), next, soFar);
      }
      return soFar;
    });
    for (int64_t distance = row.lanes / 2; distance > 0; distance /= 2) {
      Values other{butterfly(b, best[0], distance), butterfly(b, best[1], distance)};
      best = takeIf(precedes(other, best), other, best);
    }
    emit(pick, row.op.getValues() ? valueOfKey(b, best[0]) : best[1]);
    return best;
  };
  b.loop(row.k, {}, {b.constant(type, llvm::maxIntN(bits)), b.i32(-1)}, findAfter);
}

} // namespace kgen::lane
