#include "dialects/plan/Transforms/Magnitudes.h"

#include "dialects/plan/IR/Plan.h"
#include "dialects/row/Transforms/Graph.h"

using namespace mlir;
using kgen::row::Fn;

namespace kgen::plan {
namespace {

/// How far back a rule looks, so that a long spec stays quick to compile.
constexpr int mostSteps = 6;

/// Where each element of `shape` goes in a reduction of `length` terms that are `inner` apart.
/// Empty if strides cannot say. An axis of length 1 gets 0.
row::Shape stridesAfterSum(ArrayRef<int64_t> shape, int64_t length, int64_t inner) {
  row::Shape strides = row::denseStrides(shape);
  for (auto [stride, size] : llvm::zip(strides, shape)) {
    if (size > 1 && stride % (length * inner) == 0)
      stride /= length;
    else if (size == 1 || (stride % inner == 0 && length * inner % (stride * size) == 0))
      stride = 0;
    else if (inner % (stride * size) != 0)
      return {};
  }
  return strides;
}

bool hasClearSign(Value value, int stepsLeft) {
  Operation *op = row::skipViews(value).getDefiningOp();
  if (!op || stepsLeft == 0)
    return false;
  if (auto constant = dyn_cast<row::ConstantOp>(op))
    return !cast<FloatAttr>(constant.getValue()).getValue().isNegative();
  auto allHave = [&](ValueRange inputs) {
    return llvm::all_of(inputs, [&](Value input) { return hasClearSign(input, stepsLeft - 1); });
  };
  // Any arithmetic may make a NaN of either sign, so only what copies an operand will do.
  if (auto map = dyn_cast<row::MapOp>(op))
    return map.getFn() == Fn::Abs ||
           (llvm::is_contained({Fn::Maximum, Fn::Minimum, Fn::Where}, map.getFn()) &&
            allHave(map.getInputs().take_back(2)));
  if (auto reduce = dyn_cast<ReduceOp>(op))
    return reduce.getCombiner() != row::Combiner::Sum && allHave(reduce.getInput());
  return isa<row::GatherOp, row::TakeOp>(op) ? allHave(op->getOperand(0))
                                             : isa<row::ConcatOp>(op) && allHave(op->getOperands());
}

} // namespace

void Magnitudes::visit(Block &block) {
  for (Operation &op : block) {
    if (auto repeat = dyn_cast<row::RepeatOp>(op))
      visit(repeat);
    else if (op.getNumResults() == 1 && row::kindOf(op.getResult(0)).isF32())
      bounds[op.getResult(0)] = infer(&op);
  }
}

/// The first round's bounds hold for all, if no round exceeds them.
void Magnitudes::visit(row::RepeatOp repeat) {
  Block &body = *repeat.getBody();
  for (auto [argument, init] : llvm::zip(body.getArguments(), repeat.getInits()))
    bounds[argument] = boundOf(init);
  visit(body);
  bool holds = llvm::all_of_zip(
      body.getArguments(), body.getTerminator()->getOperands(), [&](Value before, Value after) {
        return !boundOf(before) || (boundOf(after) && *boundOf(after) <= *boundOf(before));
      });
  if (!holds)
    repeat.walk([&](Operation *op) {
      for (Value value : llvm::concat<Value>(op->getOperands(), op->getResults()))
        if (repeat.getRegion().isAncestor(value.getParentRegion()))
          bounds.erase(value);
    });
}

/// Whether each element of `part` is at most the element of `whole` that `strides` lead to.
bool Magnitudes::isAtMost(Value part, Value whole, ArrayRef<int64_t> strides, int stepsLeft) const {
  ArrayRef<int64_t> shape = row::shapeOf(part);
  bool isInOrder = strides == ArrayRef(stridesAfterSum(shape, 1, 1));
  whole = row::skipReshapes(whole);
  if (whole == row::skipReshapes(part))
    return isInOrder;
  if (stepsLeft == 0 || !boundOf(whole))
    return false;
  auto holdsFor = [&](Value input) { return isAtMost(part, input, strides, stepsLeft - 1); };
  if (auto view = whole.getDefiningOp<row::ViewOp>()) {
    row::Shape own(view.getStrides());
    for (auto [stride, length] : llvm::zip(own, row::shapeOf(view)))
      stride = length == 1 ? 0 : stride;
    return isInOrder && row::shapeOf(view) == shape && view.getOffset() == 0 &&
           isAtMost(part, view.getInput(), own, stepsLeft - 1);
  }
  if (auto reduce = whole.getDefiningOp<row::ReduceOp>()) {
    row::AroundAxis around(row::shapeOf(reduce.getInput()), static_cast<int64_t>(reduce.getAxis()));
    return reduce.getCombiner() != row::Combiner::Min &&
           row::skipReshapes(reduce.getInput()) == row::skipReshapes(part) &&
           strides == ArrayRef(stridesAfterSum(shape, around.length, around.inner));
  }
  auto map = whole.getDefiningOp<row::MapOp>();
  return map && (map.getFn() == Fn::Add || map.getFn() == Fn::Maximum) &&
         llvm::any_of(map.getInputs(), holdsFor);
}

std::optional<double> Magnitudes::infer(Operation *op) const {
  if (auto constant = dyn_cast<row::ConstantOp>(op)) {
    double value = cast<FloatAttr>(constant.getValue()).getValueAsDouble();
    return value >= 0 ? std::optional(value) : std::nullopt;
  }
  auto map = dyn_cast<row::MapOp>(op);
  if (map && (map.getFn() == Fn::Sigmoid || map.getFn() == Fn::Exp))
    return map.getFn() == Fn::Sigmoid ? 1 : INFINITY;
  std::optional<double> first = op->getNumOperands() ? boundOf(op->getOperand(0)) : std::nullopt;
  if (!first || isa<row::ViewOp, row::GatherOp, row::TakeOp>(op))
    return first;
  if (auto reduce = dyn_cast<row::ReduceOp>(op))
    return *first * static_cast<double>(row::shapeOf(reduce.getInput())[reduce.getAxis()]);
  std::optional<double> second = boundOf(op->getOperands().back());
  if (map && map.getFn() == Fn::Add && second)
    return *first + *second;
  if (map && map.getFn() == Fn::Maximum && second)
    return std::max(*first, *second);
  if (map && map.getFn() == Fn::Div &&
      isAtMost(op->getOperand(0), op->getOperand(1), stridesAfterSum(row::shapeOf(map), 1, 1),
               mostSteps))
    return 1;
  return std::nullopt;
}

bool hasClearSign(Value value) { return hasClearSign(value, mostSteps); }

} // namespace kgen::plan
