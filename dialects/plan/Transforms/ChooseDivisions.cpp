// A quotient has the bits of f32 division wherever a reader could expect them: in `6 / 3 == 2`, in
// a quantiser's codes and in its scales. Elsewhere a product with a reciprocal will do.
#include "dialects/plan/Transforms/Magnitudes.h"
#include "dialects/plan/Transforms/Passes.h"
#include "dialects/row/Transforms/Graph.h"

using namespace mlir;
using kgen::row::Fn;

namespace kgen::plan {
#define GEN_PASS_DEF_CHOOSEDIVISIONS
#include "dialects/plan/Transforms/Passes.h.inc"

namespace {

/// How far a float's bits can be foretold from the spec.
enum class Precision : uint8_t {
  Exact,
  Summed, ///< Only where the order of a sum makes no difference.
  Approximate
};

bool isNarrowStore(Operation *op) {
  auto store = dyn_cast<row::StoreOp>(op);
  return store && store.getTensor().getStorage() != row::Storage::F32;
}

/// Whether an error in the last bit of an operand can move the result by a whole step.
bool isDiscontinuous(Operation *op) {
  auto map = dyn_cast<row::MapOp>(op);
  if (!map)
    return isa<row::RoundOp>(op) || isNarrowStore(op);
  return row::factsOf(map.getFn()).isDiscontinuous;
}

bool isTranscendental(Operation *op) {
  auto map = dyn_cast<row::MapOp>(op);
  return map && row::factsOf(map.getFn()).isApproximated;
}

bool isSum(Operation *op) {
  auto reduce = dyn_cast<row::ReduceOp>(op);
  return reduce ? reduce.getCombiner() == row::Combiner::Sum : isa<row::MatmulOp>(op);
}

/// Whether each element of the result is a copy of one operand's.
bool picksAnOperand(Operation *op) {
  auto map = dyn_cast<row::MapOp>(op);
  return map ? map.getFn() == Fn::Where : isa<row::ConcatOp>(op);
}

/// The ops whose exact results someone could observe.
class ExactOps {
public:
  explicit ExactOps(row::KernelOp kernel) {
    rate(*kernel.getBody());
    while (!observed.empty()) {
      Value value = observed.pop_back_val();
      Operation *op = value.getDefiningOp();
      if (!op)
        op = value.getParentBlock()->getParentOp();
      if (!row::kindOf(value).isF32() || precisions.lookup(value) == Precision::Approximate ||
          !exact.insert(op).second)
        continue;
      llvm::append_range(observed, op->getOperands());
      if (auto repeat = dyn_cast<row::RepeatOp>(op))
        llvm::append_range(observed, repeat.getBody()->getTerminator()->getOperands());
    }
  }

  bool contains(Operation *op) const { return exact.contains(op); }

private:
  void rate(Block &block) {
    for (Operation &op : block) {
      if (auto repeat = dyn_cast<row::RepeatOp>(op)) {
        pass(repeat.getInits(), repeat.getBody()->getArguments());
        rate(*repeat.getBody());
        pass(repeat.getBody()->getTerminator()->getOperands(), repeat.getResults());
      } else if (isDiscontinuous(&op)) {
        llvm::append_range(observed, op.getOperands());
      } else if (op.getNumResults() == 1 && row::kindOf(op.getResult(0)).isF32()) {
        Precision precision = precisions[op.getResult(0)] = precisionOf(&op);
        if (isa<row::StoreOp>(op) && precision == Precision::Exact)
          observed.push_back(op.getOperand(0));
      }
    }
  }

  void pass(ValueRange sources, ValueRange results) {
    for (auto [source, result] : llvm::zip(sources, results))
      precisions[result] = precisions.lookup(source);
  }

  Precision precisionOf(Operation *op) const {
    if (isTranscendental(op))
      return Precision::Approximate;
    SmallVector<Precision> operands;
    for (Value operand : op->getOperands())
      if (row::kindOf(operand).isF32() && !operand.getDefiningOp<row::ConstantOp>())
        operands.push_back(precisions.lookup(operand));
    if (isSum(op))
      operands.push_back(Precision::Summed);
    if (operands.empty())
      return Precision::Exact;
    return picksAnOperand(op) ? std::ranges::min(operands) : std::ranges::max(operands);
  }

  DenseMap<Value, Precision> precisions;
  SmallVector<Value> observed;
  DenseSet<Operation *> exact;
};

/// Applies `compute` to each element of `value` before any broadcast.
Value beforeBroadcast(row::GraphBuilder &b, Value value, function_ref<Value(Value)> compute) {
  auto view = value.getDefiningOp<row::ViewOp>();
  if (!view || row::sizeOf(view) < row::sizeOf(view.getInput()))
    return compute(value);
  return b.view(beforeBroadcast(b, view.getInput(), compute), row::shapeOf(view), view.getStrides(),
                static_cast<int64_t>(view.getOffset()));
}

Value filledLike(row::GraphBuilder &b, Value like, double number) {
  return b.full(row::shapeOf(like), b.getF32Type(), number);
}

Value roughQuotient(row::GraphBuilder &b, Value dividend, Value divisor, bool isModerate) {
  Value inverse = beforeBroadcast(b, divisor, [&](Value y) {
    if (auto constant = y.getDefiningOp<row::ConstantOp>())
      return filledLike(b, y, 1 / cast<FloatAttr>(constant.getValue()).getValueAsDouble());
    Value reciprocal = b.map(Fn::Div, {filledLike(b, y, 1), y});
    reciprocal.getDefiningOp()->setAttr(approximateAttribute, b.getBoolAttr(isModerate));
    return reciprocal;
  });
  return b.map(Fn::Mul, {dividend, inverse});
}

/// With a correctly rounded reciprocal, one correction gives the correctly rounded quotient.
Value correctedQuotient(row::GraphBuilder &b, Value dividend, Value divisor) {
  // A tiny divisor would lose its reciprocal to overflow, and the remainder to underflow.
  auto boostOf = [&](Value y) {
    Value isTiny = b.map(Fn::Lt, {b.map(Fn::Abs, y), filledLike(b, y, 0x1p-64)});
    return b.map(Fn::Where, {isTiny, filledLike(b, y, 0x1p64), filledLike(b, y, 1)});
  };
  auto boosted = [&](Value y) { return b.map(Fn::Mul, {y, boostOf(y)}); };
  Value inverse = beforeBroadcast(
      b, divisor, [&](Value y) { return b.map(Fn::Div, {filledLike(b, y, 1), boosted(y)}); });
  Value x = b.map(Fn::Mul, {dividend, beforeBroadcast(b, divisor, boostOf)});
  Value rough = b.map(Fn::Mul, {x, inverse});
  Value excess = b.map(Fn::Fma, {b.map(Fn::Neg, rough), beforeBroadcast(b, divisor, boosted), x});
  // Zeros, infinities and NaN fail this test, and need no correction.
  Value isUsual = b.map(Fn::Lt, {b.map(Fn::Abs, excess), b.map(Fn::Abs, x)});
  return b.map(Fn::Where, {isUsual, b.map(Fn::Fma, {excess, inverse, rough}), rough});
}

bool sharesDivisor(row::MapOp op) {
  return row::sizeOf(row::skipViews(op.getInputs()[1])) < row::sizeOf(op);
}

bool reciprocalServes(row::MapOp op, bool isExact, TargetAttr target) {
  auto constant = op.getInputs()[1].getDefiningOp<row::ConstantOp>();
  if (!constant)
    return !isExact && (target.has(Feature::Approximations) || sharesDivisor(op));
  // A mean of equal values should be that value, and one division costs little.
  double magnitude = std::abs(cast<FloatAttr>(constant.getValue()).getValueAsDouble());
  int exponent = 0;
  bool isPowerOfTwo = std::frexp(magnitude, &exponent) == 0.5;
  return magnitude > 1e-30 && magnitude < 1e30 &&
         (isPowerOfTwo || (!isExact && row::sizeOf(op) > 1));
}

void chooseDivisions(row::KernelOp kernel) {
  TargetAttr target = targetOf(kernel);
  ExactOps exact(kernel);
  Magnitudes magnitudes(kernel);
  struct Division {
    row::MapOp op;
    bool isExact;
    bool isModerate;
  };
  SmallVector<Division> divisions;
  kernel.walk([&](row::MapOp op) {
    if (op.getFn() == Fn::Sqrt && target.has(Feature::Approximations) && !exact.contains(op))
      op->setAttr(approximateAttribute, BoolAttr::get(op.getContext(), true));
    if (op.getFn() == Fn::Div)
      divisions.push_back({op, exact.contains(op),
                           magnitudes.boundOf(op.getInputs()[1]).value_or(INFINITY) < 1e30});
  });
  for (auto [op, isExact, isModerate] : divisions) {
    row::GraphBuilder b(op);
    if (reciprocalServes(op, isExact, target))
      b.replaceWith(roughQuotient(b, op.getInputs()[0], op.getInputs()[1], isModerate));
    else if (isExact && target.has(Feature::SlowDivision) && sharesDivisor(op))
      b.replaceWith(correctedQuotient(b, op.getInputs()[0], op.getInputs()[1]));
  }
}

struct ChooseDivisions : impl::ChooseDivisionsBase<ChooseDivisions> {
  using Base::Base;

  void runOnOperation() override { getOperation().walk(chooseDivisions); }
};

} // namespace
} // namespace kgen::plan
