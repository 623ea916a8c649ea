// One group would take a long time over a row as long as a vocabulary. Here each reduction and
// selection of one becomes two: of each of its pieces, and then, a launch later, of their results.

#include "dialects/row/Transforms/LongRow.h"
#include "dialects/row/Transforms/Passes.h"

#include "llvm/ADT/TypeSwitch.h"

#include <cfloat>
#include <numeric>

using namespace mlir;

namespace kgen::row {
#define GEN_PASS_DEF_SPLITLONGROWS
#include "dialects/row/Transforms/Passes.h.inc"

namespace {

/// The `x` of a `sum(exp(x - max(x)))`, or null.
Value shiftedByItsPeak(ReduceOp sum) {
  MapOp exponential = definingMap(skipReshapes(sum.getInput()), Fn::Exp);
  MapOp difference = exponential ? definingMap(exponential.getInputs()[0], Fn::Sub) : nullptr;
  auto peak = difference ? skipViews(difference.getInputs()[1]).getDefiningOp<ReduceOp>() : nullptr;
  bool matches = peak && peak.getCombiner() == Combiner::Max && sizeOf(peak) == 1 &&
                 peak.getLive() == sum.getLive() &&
                 skipReshapes(peak.getInput()) == skipReshapes(difference.getInputs()[0]);
  return matches ? peak.getInput() : Value();
}

/// Builds in front of the op that it replaces. Equal ops are merged afterwards.
class Splitter {
public:
  Splitter(Operation *op, SizeAttr live, int64_t pieceLength, bool spreads)
      : b(op), length(sizeOf(op->getOperand(0))), row(b, length, live, pieceLength, spreads),
        shape(row.shape()) {}

  void split(ReduceOp op) {
    Value shifted = op.getCombiner() == Combiner::Sum ? shiftedByItsPeak(op) : nullptr;
    Value each = shifted ? sumsOfExponentials(shifted)
                         : row.passOnEach(ofPieces(op.getCombiner(), op.getInput()));
    b.replaceWith(row.combine(op.getCombiner(), each));
  }

  void split(ArgmaxOp op) {
    Value least = b.neutral({}, kindOf(op.getInput()), Combiner::Max);
    Value x = row.cut(op.getInput(), least);
    Value peaks = row.fillDeadPieces(row.passOnEach(b.reduce(Combiner::Max, x, 1)), least);
    Value places = row.passOnEach(argmax(x));
    Value piece = b.reshape(argmax(peaks), 1);
    b.replaceWith(b.map(Fn::Add, {scaled(piece, shape[1]), take(places, piece)}));
  }

  /// Each pick lies in one of the k runs that have the best maxima.
  void split(TopKOp op) {
    int64_t k = sizeOf(op), run = runLengthFor(k);
    Value worst = b.full({}, b.getF32Type(), NAN);
    Value x = row.cut(op.getInput(), worst);
    // As keys, NaN is the least of all.
    Value keys = b.reshape(b.map(Fn::SortKey, x), {sizeOf(x) / run, run});
    Value maxima = row.passOnEach(b.map(Fn::OfSortKey, b.reduce(Combiner::Max, keys, 1)));
    Value best = topk(row.fillDeadPieces(maxima, worst), k);
    // Candidates that are in the order of their positions let ties fall as they must.
    best = sorted(best);
    Shape runs{k, run};
    Value candidates =
        GatherOp::create(b, typeOf(x).clone(runs), b.reshape(x, shapeOf(keys)), best, 0);
    Value positions =
        b.map(Fn::Add, {b.stretchOver(scaled(best, run), runs), b.positions(runs, 1)});
    b.replaceWith(take(b.reshape(positions, k * run), topk(b.reshape(candidates, k * run), k)));
  }

private:
  /// There are then about as many runs as candidates, and their maxima fit in local memory.
  int64_t runLengthFor(int64_t k) const {
    int64_t run = shape[1];
    constexpr int64_t mostRuns = 3072;
    while (run > 1 && run * run * k > 2 * length && 2 * length <= run * mostRuns)
      run /= 2;
    return run;
  }

  Value ofPieces(Combiner combiner, Value x) {
    return b.reduce(combiner, row.cutAndFill(x, b.neutral({}, kindOf(x), combiner)), 1);
  }

  /// Each piece subtracts its own peak, and so need not wait for the row's.
  Value sumsOfExponentials(Value x) {
    Type real = b.getF32Type();
    auto excessOf = [&](Value values, Value peaks) {
      return b.map(Fn::Exp, b.map(Fn::Sub, {values, b.stretchOver(peaks, shapeOf(values))}));
    };
    Value peaks = ofPieces(Combiner::Max, x);
    // A piece that is all -inf must add 0.
    Value finite = b.map(Fn::Maximum, {peaks, b.full(shape[0], real, -FLT_MAX)});
    Value sums = b.reduce(
        Combiner::Sum, excessOf(row.cutAndFill(x, b.neutral({}, real, Combiner::Max)), finite), 1);
    peaks = row.passOnEach(peaks);
    return b.map(Fn::Mul,
                 {row.passOnEach(sums), excessOf(peaks, row.combine(Combiner::Max, peaks))});
  }

  /// Of a few integers that all differ.
  Value sorted(Value ids) {
    Shape pairs(2, sizeOf(ids));
    auto across = [&](Value row) { return b.view(row, pairs, {0, 1}); };
    Value zero = b.integers(pairs, 0);
    Value isAfter = b.map(Fn::Lt, {across(ids), b.stretchOver(ids, pairs)});
    Value places =
        b.reduce(Combiner::Sum, b.map(Fn::Where, {isAfter, b.integers(pairs, 1), zero}), 1);
    Value isHere = b.map(Fn::Eq, {across(places), b.positions(pairs, 0)});
    return b.reduce(Combiner::Max, b.map(Fn::Where, {isHere, across(ids), zero}), 1);
  }

  Value argmax(Value x) {
    return ArgmaxOp::create(b, RankedTensorType::get(shapeOf(x).drop_back(), b.getI64Type()), x,
                            typeOf(x).getRank() - 1, SizeAttr());
  }
  Value topk(Value x, int64_t k) {
    return TopKOp::create(b, RankedTensorType::get(k, b.getI64Type()), x, SizeAttr());
  }
  Value take(Value x, Value ids) {
    return TakeOp::create(b, typeOf(x).clone(shapeOf(ids)), x, ids);
  }
  Value scaled(Value ids, int64_t factor) {
    return b.map(Fn::Mul, {ids, b.integers(shapeOf(ids), factor)});
  }

  GraphBuilder b;
  int64_t length;
  LongRow row;
  Shape shape;
};

struct SplitLongRows : impl::SplitLongRowsBase<SplitLongRows> {
  using Base::Base;

  void runOnOperation() override {
    getOperation().walk([&](KernelOp kernel) {
      // A sum must still find its maximum, so readers come first.
      for (Operation *op :
           llvm::to_vector(llvm::make_pointer_range(llvm::reverse(*kernel.getBody()))))
        TypeSwitch<Operation *>(op).Case<ReduceOp, ArgmaxOp, TopKOp>([&](auto typed) {
          if (isLong(typed))
            Splitter(op, typed.getLiveAttr(), pieceLengthFor(op->getOperand(0)), spreads)
                .split(typed);
        });
    });
    removeRedundancy(getOperation());
  }

  /// The pieces' results must fit in local memory, for the calls that bring no workspace.
  int64_t pieceLengthFor(Value row) const {
    constexpr int64_t mostPieces = 256;
    return std::max<int64_t>(pieceLength,
                             llvm::PowerOf2Ceil(llvm::divideCeil(sizeOf(row), mostPieces)));
  }

  /// A short row pays a launch for the split, so a run-time length goes by the middle of its range.
  bool isLong(Value row, SizeAttr live) const {
    return spreads &&
           (live ? std::midpoint(live.getLeast(), live.getMost()) : sizeOf(row)) > longestForGroup;
  }
  bool isLong(ArgmaxOp op) const {
    return sizeOf(op) == 1 && isLong(op.getInput(), op.getLiveAttr());
  }
  bool isLong(ReduceOp op) const {
    return sizeOf(op) == 1 && isLong(op.getInput(), op.getLiveAttr()) && !kindOf(op).isInteger(1);
  }
  bool isLong(TopKOp op) const {
    int64_t length = sizeOf(op.getInput()), k = sizeOf(op);
    return k == shapeOf(op).back() && kindOf(op.getInput()).isF32() && length > 4 * pieceLength &&
           length >= 64 * k;
  }
};

} // namespace
} // namespace kgen::row
