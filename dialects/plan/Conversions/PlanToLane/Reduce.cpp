#include "dialects/plan/Conversions/PlanToLane/Reduce.h"

#include "dialects/plan/Conversions/PlanToLane/Math.h"
#include "dialects/row/Transforms/Graph.h"

using namespace mlir;
using kgen::row::Combiner;

namespace kgen::lane {
namespace {

class Reducer {
public:
  Reducer(Evaluator &e, plan::ReduceOp op)
      : e(e), b(e.b), op(op), shape(row::shapeOf(op.getInput()), op.getAxis()), type(e.typeOf(op)) {
  }

  Value identity() const {
    bool largest = op.getCombiner() == Combiner::Max;
    if (op.getCombiner() == Combiner::Sum)
      return b.constant(type, b.machine.isReadable() ? 0.0 : -0.0); // Adding -0 folds away.
    if (type.isF32())
      return b.f32(largest ? -INFINITY : INFINITY);
    unsigned bits = type.getIntOrFloatBitWidth();
    if (bits == 1)
      return b.boolean(!largest);
    return b.constant(type, largest ? llvm::minIntN(bits) : llvm::maxIntN(bits));
  }

  Value combine(Value x, Value y) const {
    // Magnitudes order as their bits do, with NaN on top. The identity is below them all.
    if (op.getCombiner() == Combiner::Max && type.isF32() && !b.machine.hasNanMaximum &&
        !b.machine.isReadable() && row::definingMap(row::skipViews(op.getInput()), row::Fn::Abs))
      return b.fromBits(b.max(b.bitsOf(x), b.bitsOf(y)));
    return op.getCombiner() == Combiner::Sum ? b.add(x, y)
                                             : extreme(b, op.getCombiner() == Combiner::Max, x, y);
  }

  Index firstTermOf(const Index &result) const {
    auto [outer, inner] = b.divide(result, shape.inner);
    return outer * (shape.length * shape.inner) + inner;
  }

  /// A null `sum` has no terms yet.
  Value addTerm(Value sum, const Index &first, const Index &term) const {
    Index position = first + term * shape.inner;
    Value x = e.at(op.getInput(), position);
    if (Value factor = op.getFactor())
      return sum ? b.fma(x, e.at(factor, position), sum) : b.mul(x, e.at(factor, position));
    if (x.getType() != type)
      x = b.resize(x, type.getIntOrFloatBitWidth());
    return sum ? combine(sum, x) : x;
  }

  /// Folds `count` steps into `width` accumulators. A float sum starts afresh every so often, as
  /// the error of one long chain would grow with its length.
  Values fold(const Index &first, int64_t count, int64_t width, Unroll unroll,
              Builder::LoopBody step) const {
    constexpr int64_t longestChain = 128;
    Values sums(width, identity());
    int64_t block = 1;
    while (op.getCombiner() == Combiner::Sum && type.isF32() && count > block * longestChain)
      block *= longestChain;
    if (block == 1)
      return b.loop(count, unroll, sums, [&](const Index &i, Values values) {
        return step(first + i, std::move(values));
      });
    auto addBlock = [&](const Index &number, int64_t length, Values values) {
      for (auto [sum, part] :
           llvm::zip(values, fold(first + number * block, length, width, unroll, step)))
        sum = combine(sum, part);
      return values;
    };
    sums = b.loop(count / block, {}, sums, [&](const Index &number, Values values) {
      return addBlock(number, block, std::move(values));
    });
    return count % block ? addBlock(count / block, count % block, sums) : sums;
  }

  Value inOrder(const Index &result) const {
    Index first = firstTermOf(result);
    if (op.isShort() && !b.machine.isReadable()) {
      Value sum;
      for (int64_t term = 0; term < shape.length; ++term)
        sum = addTerm(sum, first, term);
      return sum;
    }
    Unroll unroll{1, b.machine.isReadable() ? 1 : 4};
    return fold(0, shape.length, 1, unroll, [&](const Index &term, Values sum) {
      return Values{addTerm(sum[0], first, term)};
    })[0];
  }

  /// One result, by `lanes` lanes that each stand for ways / lanes accumulators.
  Value acrossLanes(Team &team, int64_t lanes, const Index &result) const {
    Index first = firstTermOf(result);
    int64_t ways = op.getWays();
    int64_t runs = shape.length / op.getRun();
    auto step = [&](const Index &number, Values sums) {
      for (int64_t way = 0; way < ways; way += lanes) {
        Index wanted = number * ways + way + b.threadField(1, lanes);
        if (wanted.least() >= runs)
          break;
        Clamped run = b.clamp(wanted, runs);
        Value sum = sums[way / lanes];
        for (int64_t i = 0; i < op.getRun(); ++i)
          sum = addTerm(sum, first, run.index * op.getRun() + i);
        sums[way / lanes] = b.select(run.isValid, sum, sums[way / lanes]);
      }
      return sums;
    };
    Values sums =
        fold(0, runs / ways, ways / lanes, team.unrollFor(ways / lanes * op.getRun()), step);
    if (runs % ways != 0)
      sums = step(runs / ways, sums);

    auto join = [&](Value x, Value y) { return combine(x, y); };
    Value total = team.foldSubgroups(foldHalves(sums, join), lanes, join);
    // Lanes can disagree on the sign of a zero, or on which NaN they keep.
    bool mayDiffer = op.getCombiner() != Combiner::Sum && type.isF32() && !b.machine.hasNanMaximum;
    int64_t within = std::min(lanes, b.machine.subgroup);
    if (within > 1 && (mayDiffer || !b.machine.isGpu()))
      total = shuffle(b, total, b.threadField(within, b.machine.subgroup / within) * within);
    return total;
  }

private:
  Evaluator &e;
  Builder &b;
  mutable plan::ReduceOp op;
  row::AroundAxis shape;
  Type type;
};

} // namespace

Value reduceInOrder(Evaluator &e, plan::ReduceOp op, const Index &result) {
  return Reducer(e, op).inOrder(result);
}

void reduceAcrossLanes(Evaluator &e, Team &team, plan::ReduceOp op, ResultSink sink) {
  Builder &b = e.b;
  int64_t results = row::sizeOf(op);
  // With a result for each subgroup, none has to wait for another.
  int64_t lanes = std::min(op.getWays(), team.lanes);
  if (results * b.machine.subgroup >= team.lanes)
    lanes = std::min(lanes, b.machine.subgroup);
  Reducer reducer(e, op);
  Deal deal{results, b.threadField(lanes, team.lanes / lanes), team.lanes / lanes};
  deal.forEach(b, team.unrollFor(llvm::divideCeilSigned(op.getLength(), lanes)),
               [&](const Clamped &result) {
                 sink(result.index, {reducer.acrossLanes(team, lanes, result.index)},
                      b.both(result.isValid, b.isZero(b.threadField(1, lanes))));
               });
}

} // namespace kgen::lane
