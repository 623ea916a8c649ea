#include "dialects/plan/Conversions/PlanToLane/TopK/Row.h"

#include "dialects/plan/Conversions/PlanToLane/Math.h"

using namespace mlir;

namespace kgen::lane {

Row::Row(Evaluator &e, plan::TopKOp op, const Index &number)
    : Row(e, op, plan::layoutOf(op.getInput()).getColumns(), number) {}

Row::Row(Evaluator &e, plan::TopKOp op, plan::Axis columns, const Index &number)
    : e(e), b(e.b), op(op), input(op.getInput()), k(op.getK()), length(columns.length),
      vector(columns.vector), lanes(columns.lanes),
      turns{length / vector, b.threadField(1, lanes), lanes}, start(number * length) {}

Row::Run Row::runAt(const Clamped &item) const {
  Index first = item.index * vector;
  return {e.vectorAt(input, start + first, vector), first, item.isValid};
}

Values Row::scan(const Index &firstTurn, int64_t count, Values carried,
                 function_ref<Values(const Run &, Values)> visit) const {
  return turns.run(b, firstTurn, count, op.getUnrollAttr(), std::move(carried),
                   [&](const Index &, const Clamped &item, Values values) {
                     return visit(runAt(item), std::move(values));
                   });
}

Values Row::keysOf(const Run &run) const {
  return llvm::map_to_vector<8>(
      run.values, [&](Value x) { return b.select(run.isValid, orderKey(b, x), noKey); });
}

Index Row::idOf(Value place) const {
  auto [turn, i] = b.divide(b.indexOf(place, ownElements() - 1), vector);
  return turns.item(b, turn).index * vector + i;
}

} // namespace kgen::lane
