#include "dialects/plan/Transforms/Magnitudes.h"

#include "dialects/row/Transforms/Graph.h"

using namespace mlir;
using kgen::row::Fn;

namespace kgen::plan {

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

/// Whether each element of `whole` is a sum that includes the same element of `part`, or more.
bool Magnitudes::isShareOfSum(Value part, Value whole) const {
  auto view = whole.getDefiningOp<row::ViewOp>();
  if (!view || view.getOffset() != 0)
    return false;
  Value total = row::skipReshapes(view.getInput());
  if (row::MapOp add = row::definingMap(total, Fn::Add); add && boundOf(add.getInputs()[1]))
    total = row::skipReshapes(add.getInputs()[0]);
  auto sum = total.getDefiningOp<row::ReduceOp>();
  if (!sum || sum.getCombiner() != row::Combiner::Sum || sum.getInput() != part)
    return false;
  row::Shape strides = row::denseStrides(row::shapeOf(sum));
  strides.insert(strides.begin() + sum.getAxis(), 0);
  return llvm::equal(strides, view.getStrides());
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
  if (map && map.getFn() == Fn::Div && isShareOfSum(op->getOperand(0), op->getOperand(1)))
    return 1;
  return std::nullopt;
}

bool hasClearSign(Value value) { return row::definingMap(row::skipViews(value), Fn::Abs); }

} // namespace kgen::plan
