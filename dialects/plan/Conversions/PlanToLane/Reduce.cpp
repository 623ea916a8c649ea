#include "dialects/plan/Conversions/PlanToLane/Reduce.h"

#include "dialects/plan/Conversions/PlanToLane/CyclicLoop.h"
#include "dialects/plan/Conversions/PlanToLane/Exchange.h"
#include "dialects/plan/Conversions/PlanToLane/LiveLoop.h"
#include "dialects/plan/Conversions/PlanToLane/Math.h"
#include "dialects/row/Transforms/Graph.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using kgen::row::Combiner;

namespace kgen::lane {
namespace {

class Reducer {
public:
  Reducer(Evaluator &e, plan::ReduceOp op)
      : e(e), b(e.b), op(op), shape(row::shapeOf(op.getInput()), op.getAxis()),
        type(op.getInto() ? getElementTypeOrSelf(op.getInto()) : e.typeOf(op.getResult())) {}

  Value identity() const {
    // Adding -0 folds away. But a sum that may have no terms is 0.
    bool isZero = op.getSeeded() || (op.getLive() && op.getLive()->getLeast() < 1);
    if (op.getCombiner() == Combiner::Sum)
      return b.constant(type, isZero ? 0.0 : -0.0);
    return identityOf(b, op.getCombiner(), type);
  }

  Value combine(Value x, Value y) const {
    if (op.getComparesBits()) // The identity is below them all.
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

  /// Folds `count` steps into `width` accumulators.
  Values fold(const Index &first, int64_t count, int64_t width, Builder::LoopBody step) const {
    Values sums(width, identity());
    int64_t block = 1;
    while (op.getRestart() > 0 && count > block * op.getRestart())
      block *= op.getRestart();
    if (block == 1)
      return b.loop(count, op.getUnrollAttr(), sums, [&](const Index &i, Values values) {
        return step(first + i, std::move(values));
      });
    auto addBlock = [&](const Index &number, int64_t length, Values values) {
      for (auto [sum, part] : llvm::zip(values, fold(first + number * block, length, width, step)))
        sum = combine(sum, part);
      return values;
    };
    sums = b.loop(count / block, {}, sums, [&](const Index &number, Values values) {
      return addBlock(number, block, std::move(values));
    });
    return count % block ? addBlock(count / block, count % block, sums) : sums;
  }

  /// The same for the live terms: all of them, or `count` turns from the turn `start` on.
  Values foldLive(const LiveLoop &loop, const Index &first, Value start = nullptr,
                  int64_t count = 0) const {
    Values sums(loop.together, identity());
    int64_t block = 1;
    while (op.getRestart() > 0 && (start ? count : loop.mostTurns()) > block * op.getRestart())
      block *= op.getRestart();
    auto step = [&](ArrayRef<Clamped> runs, Values values) {
      for (auto [run, value] : llvm::zip(runs, values)) {
        Value sum = value;
        for (int64_t i = 0; i < loop.vector; ++i)
          sum = addTerm(sum, first, run.index + i);
        value = b.select(run.isValid, sum, value);
      }
      return values;
    };
    if (block == 1)
      return loop.run(b, op.getUnrollAttr(), sums, step, start, count);
    Value turns = start ? b.min(b.sub(loop.turns(b), start), count) : loop.turns(b);
    Value blocks = b.binary<arith::DivUIOp>(b.add(turns, block - 1), block);
    return b.loopBetween(b.i32(0), blocks, sums, [&](Value number, Values values) {
      Value next = start ? b.add(start, b.mul(number, block)) : b.mul(number, block);
      for (auto [sum, part] : llvm::zip(values, foldLive(loop, first, next, block)))
        sum = combine(sum, part);
      return values;
    });
  }

  Value inOrder(const Index &result) const {
    Index first = firstTermOf(result);
    if (op.getLive())
      return foldLive({op.getLiveAttr(), 0, 1}, first)[0];
    if (!op.getSeeded() && op.getUnroll() && op.getUnrollAttr().getWhole() >= shape.length) {
      Value sum;
      for (int64_t term = 0; term < shape.length; ++term)
        sum = addTerm(sum, first, term);
      return sum;
    }
    return fold(0, shape.length, 1, [&](const Index &term, Values sum) {
      return Values{addTerm(sum[0], first, term)};
    })[0];
  }

  /// One result, by the lanes of a row. Each holds some of the accumulators.
  Value acrossLanes(const Index &result, const MemoryView &exchange, bool isReused) const {
    plan::Axis terms = plan::layoutOf(op.getInput()).getColumns();
    Index first = firstTermOf(result);
    int64_t vectors = terms.length / terms.vector;
    auto step = [&](const Index &turn, Values sums) {
      for (int64_t reg = 0; reg < terms.registers; ++reg) {
        Index wanted = (turn * terms.registers + reg) * terms.lanes + b.threadField(1, terms.lanes);
        if (wanted.least() >= vectors)
          break;
        Clamped vector = b.clamp(wanted, vectors);
        Value sum = sums[reg];
        for (int64_t i = 0; i < terms.vector; ++i)
          sum = addTerm(sum, first, vector.index * terms.vector + i);
        sums[reg] = b.select(vector.isValid, sum, sums[reg]);
      }
      return sums;
    };
    int64_t fullTurns = terms.length / terms.span();
    Values sums = op.getLive() ? foldLive({op.getLiveAttr(), b.threadField(1, terms.lanes),
                                           terms.lanes, terms.vector, terms.registers},
                                          first)
                               : fold(0, fullTurns, terms.registers, step);
    if (!op.getLive() && fullTurns < terms.turns)
      sums = step(fullTurns, sums);

    auto join = [&](Value x, Value y) { return combine(x, y); };
    Value total = foldHalves(sums, join);
    int64_t within = std::min(terms.lanes, b.subgroup());
    if (terms.lanes > within && isReused) // Others may still be reading the last exchange.
      b.barrier(plan::Scope::Group);
    total = terms.lanes > within ? foldSubgroups(b, total, terms.lanes, exchange, join)
                                 : foldLanes(b, total, within, join);
    if (op.getBroadcast())
      total = shuffle(b, total, b.threadField(within, b.subgroup() / within) * within);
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

Value identityOf(Builder &b, Combiner combiner, Type type) {
  bool largest = combiner == Combiner::Max;
  if (combiner == Combiner::Sum)
    return b.constant(type, 0);
  if (type.isF32())
    return b.f32(largest ? -INFINITY : INFINITY);
  unsigned bits = type.getIntOrFloatBitWidth();
  if (bits == 1)
    return b.boolean(!largest);
  return b.constant(type, largest ? llvm::minIntN(bits) : llvm::maxIntN(bits));
}

Value reduceInOrder(Evaluator &e, plan::ReduceOp op, const Index &result) {
  return Reducer(e, op).inOrder(result);
}

void reduceAcrossLanes(Evaluator &e, plan::ReduceOp op, const MemoryView &exchange,
                       ResultSink sink) {
  Builder &b = e.b;
  plan::LayoutAttr layout = plan::layoutOf(op.getInput());
  Reducer reducer(e, op);
  CyclicLoop rows = rowsOf(b, layout);
  auto reduceRow = [&](const Clamped &row, bool isRepeated) {
    Value total = reducer.acrossLanes(row.index, exchange, op.getReused() || isRepeated);
    sink(row.index, {total},
         b.both(row.isValid, b.isZero(b.threadField(1, layout.getColumns().lanes))));
  };
  if (op.getLiveRows())
    return LiveLoop{op.getLiveRowsAttr(), rows.taker, rows.takers}.forEach(
        b, op.getRowUnrollAttr(), [&](const Clamped &row) { reduceRow(row, true); });
  rows.run(b, 0, rows.count(), op.getRowUnrollAttr(), {},
           [&](const Index &turn, const Clamped &row, const Values &) {
             reduceRow(row, turn.most() > 0);
             return Values();
           });
}

} // namespace kgen::lane
