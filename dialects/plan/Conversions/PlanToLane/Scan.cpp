#include "dialects/plan/Conversions/PlanToLane/Scan.h"

#include "dialects/plan/Conversions/PlanToLane/CyclicLoop.h"
#include "dialects/plan/Conversions/PlanToLane/Math.h"
#include "dialects/plan/Conversions/PlanToLane/Reduce.h"

using namespace mlir;

namespace kgen::lane {

void lowerScan(Builder &b, const Arguments &arguments, row::ScanOp op, int64_t lanes, Value mask) {
  row::TensorAttr tensor = op.getTensor();
  auto together = static_cast<int64_t>(op.getTogether());
  Value blocks = arguments.blocks();
  auto roundsFor = [&](Value count) {
    return b.resize(b.binary<arith::DivUIOp>(count, together), 32);
  };
  Value whole = roundsFor(blocks), all = roundsFor(b.add(blocks, together - 1));

  auto scanColumn = [&](const Clamped &column) {
    Value stores = b.both(mask, column.isValid);
    auto takeRound = [&](bool isWhole, Value round, const Values &carried) {
      // A load cannot pass a store to the same memory, so all of them come first.
      std::vector<std::tuple<MemoryView, Value, Value>> rows;
      for (int64_t i = 0; i < together; ++i) {
        Value block = b.add(b.mul(b.resize(round, 64), together), i);
        bool isSure = isWhole || i == 0;
        MemoryView row = arguments.viewOf(tensor, isSure ? block : b.min(block, b.sub(blocks, 1)));
        rows.emplace_back(row, row.read(b, column.index), isSure ? nullptr : b.lt(block, blocks));
      }
      Value total = carried.front();
      for (const auto &[row, term, isThere] : rows) {
        row.write(b, column.index, total, b.both(stores, isThere));
        Value next = op.getCombiner() == row::Combiner::Sum
                         ? b.add(total, term)
                         : extreme(b, op.getCombiner() == row::Combiner::Max, total, term);
        total = b.select(isThere, next, total);
      }
      return Values{total};
    };
    Value nothing =
        identityOf(b, op.getCombiner(), storedType(b.getContext(), tensor.getStorage()));
    Values total = b.loopBetween(b.i32(0), whole, {nothing}, std::bind_front(takeRound, true));
    if (together > 1)
      total = b.loopBetween(whole, all, total, std::bind_front(takeRound, false));
    arguments.viewOf(tensor, blocks).write(b, column.index, total, stores);
  };
  int64_t columns = tensor.getElementCount();
  // Some subgroups of a large team may have no column.
  int64_t subgroups = std::max<int64_t>(lanes / b.subgroup(), 1);
  Clamped subgroup = b.clamp(b.threadField(b.subgroup(), subgroups),
                             llvm::divideCeilSigned(columns, b.subgroup()));
  b.branch(subgroup.isValid, [&] {
    b.withFreshThread(b.i32(0), [&] {
      CyclicLoop{columns, b.threadField(1, lanes), lanes}.forEach(b, {}, scanColumn);
    });
  });
  b.flushStores();
}

} // namespace kgen::lane
