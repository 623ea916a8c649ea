#include "dialects/row/Transforms/Graph.h"
#include "dialects/row/Transforms/LongRow.h"
#include "dialects/row/Transforms/Passes.h"
#include "dialects/row/Transforms/RadixSelect.h"

using namespace mlir;

namespace kgen::row {

#define GEN_PASS_DEF_EXPANDSELECTIONS
#include "dialects/row/Transforms/Passes.h.inc"

namespace {

/// A longer row is cut into pieces, which the subgroups of a team can take side by side.
constexpr int64_t longestRow = 4096;
constexpr int64_t pieceLength = 1024;

/// `rows` has two axes. Candidates stay in the order of their positions, so ties fall as they must.
Value pickInPieces(GraphBuilder &b, Value rows, int64_t k) {
  auto topk = [&](Value input) {
    return TopKOp::create(b, RankedTensorType::get({shapeOf(input)[0], k}, b.getI64Type()), input,
                          SizeAttr());
  };
  auto take = [&](Value input, Value ids) {
    return TakeOp::create(b, typeOf(input).clone(shapeOf(ids)), input, ids);
  };
  int64_t count = shapeOf(rows)[0], length = shapeOf(rows)[1];
  if (length <= longestRow)
    return topk(rows);
  int64_t pieces = llvm::divideCeilSigned(length, pieceLength);
  if (int64_t missing = pieces * pieceLength - length)
    rows = b.concat(rows,
                    kindOf(rows).isF32() ? b.full({count, missing}, b.getF32Type(), NAN)
                                         : b.integers({count, missing}, INT64_MIN),
                    1);
  Value cut = b.reshape(rows, {count * pieces, pieceLength});
  Value within = topk(cut);
  Shape each{count, pieces, k}, all{count, pieces * k};
  Value starts = b.map(Fn::Mul, {b.positions(each, 1), b.integers(each, pieceLength)});
  Value ids = b.reshape(b.map(Fn::Add, {starts, b.reshape(within, each)}), all);
  return take(ids, pickInPieces(b, b.reshape(take(cut, within), all), k));
}

void expand(Operation *op, Value input) {
  int64_t length = shapeOf(input).back();
  if (length <= longestRow)
    return;
  GraphBuilder b(op);
  Value rows = b.reshape(input, {sizeOf(input) / length, length});
  Value ids = pickInPieces(b, rows, shapeOf(op->getResult(0)).back());
  b.replaceWith(isa<TopKOp>(op) ? ids
                                : TakeOp::create(b, typeOf(rows).clone(shapeOf(ids)), rows, ids));
}

/// Finds the greatest key that enough elements reach. Each round halves the keys that are left.
class Bisection {
public:
  explicit Bisection(KthOp op)
      : op(op), b(op), shape(shapeOf(op.getInput())), rows(shapeOf(op)),
        isFloat(kindOf(op).isF32()) {}

  void run() {
    Value x = op.getInput();
    keys = isFloat ? b.map(Fn::OrderKey, x) : x;
    Value least = reduce(Combiner::Min, keys), greatest = reduce(Combiner::Max, keys);
    SmallVector<Type> types(2, least.getType());
    auto repeat = RepeatOp::create(b, types, isFloat ? 32 : 64, ValueRange{least, greatest});
    Block *body = b.createBlock(&repeat.getRegion(), {}, types, {b.getLoc(), b.getLoc()});
    halve(body->getArgument(0), body->getArgument(1));
    b.setInsertionPointAfter(repeat);

    Value key = repeat.getResult(0);
    if (op.getWeights())
      key = b.map(Fn::Where,
                  {b.map(Fn::Lt, {op.getRank(), b.full(rows, b.getF32Type(), 1)}), key, least});
    if (!isFloat)
      return b.replaceWith(key);
    Value isIt = b.map(Fn::Eq, {keys, spread(key)});
    b.replaceWith(reduce(Combiner::Max,
                         b.map(Fn::Where, {isIt, x, b.full(shape, b.getF32Type(), -INFINITY)})));
  }

private:
  Value reduce(Combiner combiner, Value input) {
    return b.reduce(combiner, input, std::ssize(rows), op.getLiveAttr());
  }

  /// A carried integer has 64 bits, and a float's key needs only 32.
  Value spread(Value key) {
    return b.stretchOver(isFloat ? RoundOp::create(b, key.getType(), Storage::I32, key) : key,
                         shape);
  }

  void halve(Value low, Value high) {
    Value one = b.integers(rows, 1);
    // Rounded up, and with no overflow.
    Value middle = b.map(
        Fn::Sub, {b.map(Fn::Or, {low, high}), b.map(Fn::Shr, {b.map(Fn::Xor, {low, high}), one})});
    Value weights = op.getWeights() ? Value(op.getWeights()) : b.integers(shape, 1);
    Value reaches = b.map(Fn::Le, {spread(middle), keys});
    Value total = reduce(Combiner::Sum,
                         b.map(Fn::Where, {reaches, weights, b.full(shape, kindOf(weights), 0)}));
    Value isEnough = b.map(Fn::Le, {op.getRank(), total});
    Value below =
        b.map(Fn::Where, {b.map(Fn::Eq, {middle, low}), low, b.map(Fn::Sub, {middle, one})});
    YieldOp::create(b, ValueRange{b.map(Fn::Where, {isEnough, middle, low}),
                                  b.map(Fn::Where, {isEnough, high, below})});
  }

  KthOp op;
  GraphBuilder b;
  Shape shape, rows;
  bool isFloat;
  Value keys;
};

struct ExpandSelections : impl::ExpandSelectionsBase<ExpandSelections> {
  using Base::Base;

  void runOnOperation() override {
    getOperation().walk([&](KernelOp kernel) {
      if (llvm::any_of(kernel.getOps<KthOp>(), [&](KthOp op) { return isSpread(op); }))
        spreadReductions(kernel);
    });
    getOperation().walk([&](Operation *any) {
      TypeSwitch<Operation *>(any)
          .Case<TopKOp, BestOp>([](auto op) { expand(op, op.getInput()); })
          .Case([&](KthOp op) {
            usesRadix(op) ? selectByRadix(op, isSpread(op)) : Bisection(op).run();
          });
    });
  }

  static int64_t lengthOf(KthOp op) { return shapeOf(op.getInput()).back(); }
  bool usesRadix(KthOp op) const { return lengthOf(op) > longestBisected && suitsRadixSelect(op); }
  bool isSpread(KthOp op) const {
    return usesRadix(op) && lengthOf(op) > longestForGroup && isa<KernelOp>(op->getParentOp());
  }

  /// Each launch would otherwise repeat them, and in one group.
  void spreadReductions(KernelOp kernel) const {
    for (ReduceOp op : llvm::to_vector(kernel.getOps<ReduceOp>())) {
      int64_t length = sizeOf(op.getInput());
      if (sizeOf(op) > 1 || length <= longestForGroup || kindOf(op).isInteger(1))
        continue;
      GraphBuilder b(op);
      LongRow row(b, length, op.getLiveAttr(), LongRow::laneLength, true);
      b.replaceWith(row.reduce(op.getCombiner(), op.getInput()));
    }
  }
};

} // namespace
} // namespace kgen::row
