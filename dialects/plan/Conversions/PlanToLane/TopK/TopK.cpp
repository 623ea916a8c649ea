#include "dialects/plan/Conversions/PlanToLane/TopK/TopK.h"

#include "dialects/plan/Conversions/PlanToLane/TopK/Methods.h"

using namespace mlir;
using kgen::plan::TopKMethod;

namespace kgen::lane {
namespace {

void keepSpread(Evaluator &e, plan::TopKOp op, ArrayRef<MemoryView> via) {
  plan::Axis held = plan::layoutOf(op.getResult()).getColumns();
  SmallVector<Index> wanted;
  for (int64_t reg = 0; reg < held.registers; ++reg)
    wanted.push_back(e.ownIndex(held.length, held.lanes, reg));
  Row row(e, op, 0);
  Values ids = op.getMethod() == TopKMethod::Trace ? Values{trace(row, wanted.front())}
                                                   : rank(row, via, wanted);
  e.keep(op.getResult(), {held.lanes, ids, {}});
}

} // namespace

void selectBest(Evaluator &e, plan::TopKOp op, ArrayRef<MemoryView> via, ResultSink sink) {
  if (op.spreadsResult())
    return keepSpread(e, op, via);
  if (op.getMethod() == TopKMethod::Merge)
    return merge(e, op, sink);
  Builder &b = e.b;
  rowsOf(b, plan::layoutOf(op.getInput()))
      .forEach(b, op.getRowUnrollAttr(), [&](const Clamped &number) {
        Row row(e, op, number.index);
        Index first = number.index * row.k;
        Value mask = b.both(number.isValid, b.isZero(row.lane()));
        if (op.getMethod() == TopKMethod::Search)
          search(row, [&](const Index &pick, Value value) { sink(first + pick, {value}, mask); });
        else
          sink(first, op.getMethod() == TopKMethod::Sort ? sort(row) : filter(row, Marks(row)),
               mask);
      });
}

} // namespace kgen::lane
