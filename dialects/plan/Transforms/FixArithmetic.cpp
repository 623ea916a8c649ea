#include "dialects/plan/Transforms/Passes.h"
#include "dialects/plan/Transforms/Workload.h"
#include "dialects/row/Transforms/Graph.h"

using namespace mlir;
using kgen::row::Fn;

namespace kgen::plan {
namespace {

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

void fixArithmetic(row::KernelOp kernel, const Machine &machine) {
  row::removeRedundancy(kernel);
  int64_t run = naturalRun(kernel, machine);
  kernel.walk([&](row::ReduceOp op) { fixOrder(op, run, machine); });
  if (!machine.isReadable())
    kernel.walk(fuseMultiplyAdd);
  row::removeRedundancy(kernel);
}

} // namespace kgen::plan
