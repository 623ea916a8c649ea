// For picks that need no ids. Each lane sorts its values, and neighbours merge their lists. Of rows
// that are merged together, each neighbour takes half, so that no merge is done twice.
#include "dialects/plan/Conversions/PlanToLane/Exchange.h"
#include "dialects/plan/Conversions/PlanToLane/Math.h"
#include "dialects/plan/Conversions/PlanToLane/TopK/Methods.h"
#include "dialects/plan/Conversions/PlanToLane/TopK/Network.h"

using namespace mlir;

namespace kgen::lane {
namespace {

class Merger {
public:
  Merger(Builder &b, int64_t k)
      : b(b), k(k), takesFloats(b.has(Feature::NumberMaximum) && b.has(Feature::NanMaximum)),
        worst(takesFloats ? b.f32(NAN) : b.i32(noKey)),
        network(b, takesFloats ? Network::Of::Floats : Network::Of::Keys, k) {}

  Values listOf(const Row &row) const {
    Values empty(row.turns.count() > 1 ? k : 0, worst);
    return row.scan(0, row.turns.count(), empty, [&](const Row::Run &run, const Values &list) {
      auto own = llvm::map_to_vector<8>(run.values, [&](Value x) {
        return b.select(run.isValid, takesFloats ? x : orderKey(b, x), worst);
      });
      return network.merge(list, network.sort(own));
    });
  }

  /// Of `lanes` lanes, each run of `lanes / lists.size()` gets the result of one list, in order.
  Values acrossLanes(SmallVector<Values> lists, int64_t lanes) const {
    for (; lists.size() > 1; lanes /= 2) {
      size_t half = lists.size() / 2;
      Value isLower = b.isZero(b.threadField(lanes / 2, 2));
      for (size_t i = 0; i < half; ++i) {
        Values kept;
        Values received;
        for (auto [low, high] : llvm::zip(lists[i], lists[i + half])) {
          kept.push_back(b.select(isLower, low, high));
          received.push_back(butterfly(b, b.select(isLower, high, low), lanes / 2));
        }
        lists[i] = network.merge(kept, received);
      }
      lists.truncate(half);
    }
    // Either way, a zero comes out positive.
    return llvm::map_to_vector<8>(network.mergeLanes(lists.front(), lanes), [&](Value x) {
      return takesFloats ? b.add(x, 0.0) : valueOfKey(b, x);
    });
  }

private:
  Builder &b;
  int64_t k;
  bool takesFloats;
  Value worst;
  Network network;
};

} // namespace

void merge(Evaluator &e, plan::TopKOp op, ResultSink sink) {
  Builder &b = e.b;
  plan::LayoutAttr layout = plan::layoutOf(op.getInput());
  int64_t lanes = layout.getColumns().lanes;
  int64_t together = op.getTogether();
  CyclicLoop rows = rowsOf(b, layout);
  Merger merger(b, op.getK());
  b.loop(llvm::divideCeilSigned(rows.count(), together), op.getRowUnrollAttr(),
         [&](const Index &batch) {
           SmallVector<Values> lists;
           for (int64_t i = 0; i < together; ++i)
             lists.push_back(merger.listOf(Row(e, op, rows.item(b, batch * together + i).index)));
           Clamped own = rows.item(b, batch * together + b.threadField(lanes / together, together));
           sink(own.index * op.getK(), merger.acrossLanes(std::move(lists), lanes),
                b.both(own.isValid, b.isZero(b.threadField(1, lanes / together))));
         });
}

} // namespace kgen::lane
