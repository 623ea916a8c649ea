#include "dialects/plan/Conversions/PlanToLane/CyclicLoop.h"

using namespace mlir;

namespace kgen::lane {

Values CyclicLoop::run(Builder &b, const Index &first, int64_t length, plan::UnrollAttr unroll,
                       Values carried, Body body) const {
  bool endsShort = first.isConstant() && first.least() + length > fullTurns();
  carried =
      b.loop(length - (endsShort ? 1 : 0), unroll, carried, [&](const Index &i, Values values) {
        return body(first + i, item(b, first + i), std::move(values));
      });
  return endsShort ? body(fullTurns(), item(b, fullTurns()), carried) : carried;
}

void CyclicLoop::forEach(Builder &b, plan::UnrollAttr unroll,
                         function_ref<void(const Clamped &)> body) const {
  run(b, 0, count(), unroll, {}, [&](const Index &, const Clamped &item, const Values &) {
    body(item);
    return Values();
  });
}

CyclicLoop rowsOf(Builder &b, plan::LayoutAttr layout) {
  plan::Axis rows = layout.getRows();
  return {rows.length, b.threadField(layout.getColumns().lanes, rows.lanes), rows.lanes};
}

} // namespace kgen::lane
