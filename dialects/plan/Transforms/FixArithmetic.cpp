#include "dialects/plan/Transforms/Magnitudes.h"
#include "dialects/plan/Transforms/Passes.h"
#include "dialects/plan/Transforms/Workload.h"
#include "dialects/row/Transforms/Graph.h"

using namespace mlir;
using kgen::row::Fn;

namespace kgen::plan {
namespace {

/// Whether an error in the last bit of an operand can move the result by a whole step.
bool isDiscontinuous(Operation *op) {
  auto map = dyn_cast<row::MapOp>(op);
  if (!map)
    return isa<row::RoundOp>(op);
  Fn fn = map.getFn();
  return (fn >= Fn::Lt && fn <= Fn::Ne) ||
         llvm::is_contained({Fn::Round, Fn::Floor, Fn::ToInt, Fn::Bits}, fn);
}

bool isTranscendental(Operation *op) {
  auto map = dyn_cast<row::MapOp>(op);
  return map && map.getFn() >= Fn::Exp && map.getFn() <= Fn::Cos && map.getFn() != Fn::Sqrt;
}

/// The ops whose exact results someone could observe, as in `6 / 3 == 2`.
llvm::SetVector<Operation *> findExactOps(row::KernelOp kernel) {
  SmallVector<Value> observed;
  DenseSet<Value> inexact;
  kernel.walk([&](Operation *op) {
    if (isDiscontinuous(op) || isa<row::YieldOp>(op))
      llvm::append_range(observed, op->getOperands());
    bool passesError = isa<row::ViewOp, row::ReduceOp, row::GatherOp, row::TakeOp>(op) ||
                       (isa<row::MapOp>(op) && cast<row::MapOp>(op).getFn() <= Fn::Fma);
    if (isTranscendental(op) || (passesError && llvm::any_of(op->getOperands(), [&](Value operand) {
                                   return inexact.contains(operand) && row::kindOf(operand).isF32();
                                 })))
      inexact.insert(op->getResult(0));
    if (auto repeat = dyn_cast<row::RepeatOp>(op)) {
      // A body matters only if what it yields is observed, inside it or after it.
      observed.pop_back_n(repeat.getNumResults());
    }
  });
  llvm::SetVector<Operation *> exact;
  while (!observed.empty()) {
    Value value = observed.pop_back_val();
    Operation *op = value.getDefiningOp();
    if (!op)
      op = value.getParentBlock()->getParentOp();
    if (inexact.contains(value) || isa<row::StoreOp>(op) || !exact.insert(op))
      continue;
    llvm::append_range(observed, op->getOperands());
    if (auto repeat = dyn_cast<row::RepeatOp>(op))
      llvm::append_range(observed, repeat.getBody()->getTerminator()->getOperands());
  }
  return exact;
}

/// 1 / divisor, computed before any broadcast.
Value reciprocalOf(row::GraphBuilder &b, Value divisor, bool isModerate) {
  if (auto view = divisor.getDefiningOp<row::ViewOp>();
      view && row::sizeOf(view) >= row::sizeOf(view.getInput()))
    return b.view(reciprocalOf(b, view.getInput(), isModerate), row::shapeOf(view),
                  view.getStrides(), static_cast<int64_t>(view.getOffset()));
  if (auto constant = divisor.getDefiningOp<row::ConstantOp>())
    return b.full(row::shapeOf(divisor), b.getF32Type(),
                  1 / cast<FloatAttr>(constant.getValue()).getValueAsDouble());
  Value reciprocal = b.map(Fn::Div, {b.full(row::shapeOf(divisor), b.getF32Type(), 1), divisor});
  reciprocal.getDefiningOp()->setAttr(approximateAttribute, b.getBoolAttr(isModerate));
  return reciprocal;
}

/// A product that only `user` reads, and so need not be rounded.
row::MapOp fusableProduct(Value value) {
  for (row::ViewOp view;
       value.hasOneUse() && (view = value.getDefiningOp<row::ViewOp>()) && row::isReshape(view);)
    value = view.getInput();
  return value.hasOneUse() ? row::definingMap(value, Fn::Mul) : nullptr;
}

void fuseMultiplyAdd(row::MapOp op) {
  if ((op.getFn() != Fn::Add && op.getFn() != Fn::Sub) || !row::kindOf(op).isF32())
    return;
  for (int side : {1, 0}) {
    row::MapOp product = row::definingMap(op.getInputs()[side], Fn::Mul);
    if (!product || !product->hasOneUse() || product->getBlock() != op->getBlock())
      continue;
    row::GraphBuilder b(op);
    SmallVector<Value> inputs(product.getInputs());
    inputs.push_back(op.getInputs()[1 - side]);
    if (op.getFn() == Fn::Sub) {
      Value &subtracted = inputs[side == 1 ? 0 : 2];
      subtracted = b.map(Fn::Neg, subtracted);
    }
    b.replaceWith(b.map(Fn::Fma, inputs));
    return;
  }
}

/// Accumulators for a long reduction: as many as the largest team that may run it has lanes.
int64_t mostWays(int64_t length, const Machine &machine) {
  if (length <= machine.narrowLimit)
    return machine.subgroup;
  return machine.isGpu() ? machine.largestGroup : 4 * machine.subgroup;
}

void fixOrder(row::ReduceOp op, int64_t run, const Machine &machine) {
  row::GraphBuilder b(op);
  Value input = op.getInput();
  auto axis = static_cast<int64_t>(op.getAxis());
  row::AroundAxis shape(row::shapeOf(input), axis);
  // With many results side by side, lanes are better spent on them than on one result's terms.
  bool inOrder = machine.isReadable() || shape.length <= 16 || shape.inner >= 16;
  run = inOrder || shape.inner > 1
            ? 1
            : fitRun(run, shape.length, row::sizeOf(input), machine.subgroup);
  auto ways = static_cast<int64_t>(llvm::PowerOf2Ceil(shape.length / run));
  ways = inOrder ? 0 : std::min(ways, mostWays(shape.length, machine));

  Value factor;
  row::MapOp product = fusableProduct(input);
  if (product && op.getCombiner() == row::Combiner::Sum && row::kindOf(input).isF32()) {
    factor = b.reshape(product.getInputs()[1], row::shapeOf(input));
    input = b.reshape(product.getInputs()[0], row::shapeOf(input));
  }
  b.replaceWith(
      ReduceOp::create(b, op.getType(), input, factor, op.getCombiner(), axis, run, ways));
}

} // namespace

void chooseDivisions(row::KernelOp kernel, const Machine &machine) {
  if (machine.isReadable())
    return;
  llvm::SetVector<Operation *> exact = findExactOps(kernel);
  Magnitudes magnitudes(kernel);
  SmallVector<std::pair<row::MapOp, bool>> divisions;
  kernel.walk([&](row::MapOp op) {
    if (op.getFn() == Fn::Sqrt && machine.hasApproximations && !exact.contains(op))
      op->setAttr(approximateAttribute, BoolAttr::get(op.getContext(), true));
    if (op.getFn() == Fn::Div && !exact.contains(op))
      divisions.emplace_back(op, magnitudes.boundOf(op.getInputs()[1]).value_or(INFINITY) < 1e30);
  });
  for (auto [op, isModerate] : divisions) {
    Value divisor = op.getInputs()[1];
    bool pays = machine.hasApproximations || row::sizeOf(row::skipViews(divisor)) < row::sizeOf(op);
    if (auto constant = divisor.getDefiningOp<row::ConstantOp>()) {
      // A mean of equal values should be that value, and one division costs little.
      double magnitude = std::abs(cast<FloatAttr>(constant.getValue()).getValueAsDouble());
      int exponent = 0;
      bool isPowerOfTwo = std::frexp(magnitude, &exponent) == 0.5;
      pays = magnitude > 1e-30 && magnitude < 1e30 && (isPowerOfTwo || row::sizeOf(op) > 1);
    }
    if (!pays)
      continue;
    row::GraphBuilder b(op);
    b.replaceWith(b.map(Fn::Mul, {op.getInputs()[0], reciprocalOf(b, divisor, isModerate)}));
  }
}

void fixArithmetic(row::KernelOp kernel, const Machine &machine) {
  row::removeRedundancy(kernel);
  int64_t run = naturalRun(kernel, machine);
  kernel.walk([&](row::ReduceOp op) { fixOrder(op, run, machine); });
  if (!machine.isReadable())
    kernel.walk(fuseMultiplyAdd);
  row::removeRedundancy(kernel);
}

} // namespace kgen::plan
