#include "dialects/row/Transforms/Graph.h"

#include "mlir/IR/Dominance.h"
#include "mlir/IR/PatternMatch.h"
#include "mlir/Transforms/CSE.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;

namespace kgen::row {

AroundAxis::AroundAxis(ArrayRef<int64_t> shape, int64_t axis)
    : outer(llvm::product_of(shape.take_front(axis))), length(shape[axis]),
      inner(llvm::product_of(shape.drop_front(axis + 1))) {}

Shape denseStrides(ArrayRef<int64_t> shape) {
  Shape strides(shape.size(), 1);
  for (size_t axis = shape.size(); axis > 1; --axis)
    strides[axis - 2] = strides[axis - 1] * shape[axis - 1];
  return strides;
}

bool isReshape(ViewOp view) {
  if (view.getOffset() != 0 || sizeOf(view) != sizeOf(view.getInput()))
    return false;
  for (auto [length, stride, dense] :
       llvm::zip(shapeOf(view), view.getStrides(), denseStrides(shapeOf(view))))
    if (length != 1 && stride != dense)
      return false;
  return true;
}

Value skipReshapes(Value value) {
  for (ViewOp view; (view = value.getDefiningOp<ViewOp>()) && isReshape(view);)
    value = view.getInput();
  return value;
}

Value skipViews(Value value) {
  while (auto view = value.getDefiningOp<ViewOp>())
    value = view.getInput();
  return value;
}

MapOp definingMap(Value value, Fn fn) {
  auto map = value.getDefiningOp<MapOp>();
  return map && map.getFn() == fn ? map : nullptr;
}

SmallVector<Value> inputsOf(Operation *op) {
  SmallVector<Value> inputs(op->getOperands());
  visitUsedValuesDefinedAbove(op->getRegions(),
                              [&](OpOperand *use) { inputs.push_back(use->get()); });
  return inputs;
}

llvm::SetVector<Operation *> coneOf(ArrayRef<Value> roots, function_ref<bool(Value)> stop) {
  llvm::SetVector<Operation *> cone;
  SmallVector<Value> pending(roots);
  while (!pending.empty()) {
    Value value = pending.pop_back_val();
    Operation *op = value.getDefiningOp();
    if (op && !(stop && stop(value)) && cone.insert(op))
      pending.append(inputsOf(op));
  }
  return cone;
}

void removeRedundancy(Operation *root) {
  IRRewriter rewriter(root->getContext());
  DominanceInfo dominance;
  eliminateCommonSubExpressions(rewriter, dominance, root);
  (void)runRegionDCE(rewriter, root->getRegions());
}

StringAttr nameOf(Operation *op) {
  auto named = dyn_cast<NameLoc>(op->getLoc());
  return named ? named.getName() : nullptr;
}

Location placeOf(Operation *op) {
  auto named = dyn_cast<NameLoc>(op->getLoc());
  return named ? named.getChildLoc() : op->getLoc();
}

Value GraphBuilder::view(Value input, ArrayRef<int64_t> shape, ArrayRef<int64_t> strides,
                         int64_t offset) {
  return ViewOp::create(*this, typeOf(input).clone(shape), skipReshapes(input), offset, strides);
}

Value GraphBuilder::reshape(Value input, ArrayRef<int64_t> shape) {
  return shapeOf(input) == shape ? input : view(input, shape, denseStrides(shape));
}

Value GraphBuilder::positions(ArrayRef<int64_t> shape, int64_t axis) {
  Shape strides(shape.size(), 0);
  strides[axis] = 1;
  return view(IotaOp::create(*this, RankedTensorType::get({shape[axis]}, getI64Type())), shape,
              strides);
}

Value GraphBuilder::full(ArrayRef<int64_t> shape, Type kind, double value) {
  Attribute element = kind.isF32() ? Attribute(getF64FloatAttr(value))
                                   : getI64IntegerAttr(static_cast<int64_t>(value));
  return ConstantOp::create(*this, RankedTensorType::get(shape, kind), element);
}

Value GraphBuilder::integers(ArrayRef<int64_t> shape, int64_t value) {
  return ConstantOp::create(*this, RankedTensorType::get(shape, getI64Type()),
                            getI64IntegerAttr(value));
}

Value GraphBuilder::neutral(ArrayRef<int64_t> shape, Type kind, Combiner combiner) {
  bool largest = combiner == Combiner::Max;
  if (combiner == Combiner::Sum)
    return full(shape, kind, kind.isF32() ? -0.0 : 0);
  return kind.isF32() ? full(shape, kind, largest ? -INFINITY : INFINITY)
                      : integers(shape, largest ? INT64_MIN : INT64_MAX);
}

Value GraphBuilder::stretchOver(Value input, ArrayRef<int64_t> shape) {
  Shape strides = denseStrides(shapeOf(input));
  strides.resize(shape.size(), 0);
  return view(input, shape, strides);
}

Value GraphBuilder::map(Fn fn, ValueRange inputs) {
  RankedTensorType type = typeOf(inputs.back());
  return MapOp::create(*this, type.clone(resultKindOf(fn, type.getElementType())), fn, inputs);
}

Value GraphBuilder::reduce(Combiner combiner, Value input, int64_t axis, SizeAttr live) {
  Shape shape(shapeOf(input));
  shape.erase(shape.begin() + axis);
  return ReduceOp::create(*this, typeOf(input).clone(shape), combiner, input, axis, live);
}

Value GraphBuilder::tally(Value ids, int64_t bins, Value terms, Value matters) {
  return TallyOp::create(*this, typeOf(ids).clone({bins}), ids, terms, matters);
}

Value GraphBuilder::concat(Value first, Value second, int64_t axis) {
  Shape shape(shapeOf(first));
  shape[axis] += shapeOf(second)[axis];
  return ConcatOp::create(*this, typeOf(first).clone(shape), ValueRange{first, second}, axis);
}

Value GraphBuilder::runningSums(Value x) {
  constexpr int64_t block = 8;
  auto [outer, length, inner] = AroundAxis(shapeOf(x), 1);
  Type kind = kindOf(x);
  if (length <= block) {
    Shape pairs{outer, length, length, inner};
    Value earlier = map(Fn::Le, {positions(pairs, 2), positions(pairs, 1)});
    Value terms = view(x, pairs, {length * inner, 0, inner, 1});
    return reduce(Combiner::Sum, map(Fn::Where, {earlier, terms, full(pairs, kind, 0)}), 2);
  }
  int64_t blocks = llvm::divideCeilSigned(length, block);
  if (int64_t missing = blocks * block - length)
    x = concat(x, full({outer, missing, inner}, kind, 0), 1);
  x = reshape(x, {outer * blocks, block, inner});
  Value totals =
      view(reduce(Combiner::Sum, x, 1), {outer, blocks - 1, inner}, {blocks * inner, inner, 1});
  Value before = concat(full({outer, 1, inner}, kind, 0), runningSums(totals), 1);
  Value sums = map(Fn::Add, {view(before, shapeOf(x), {inner, 0, 1}), runningSums(x)});
  return view(sums, {outer, length, inner}, {blocks * block * inner, inner, 1});
}

void GraphBuilder::replaceWith(Value value) {
  Operation *named = skipReshapes(value).getDefiningOp();
  if (nameOf(old) && named && !nameOf(named))
    named->setLoc(NameLoc::get(nameOf(old), named->getLoc()));
  old->getResult(0).replaceAllUsesWith(reshape(value, shapeOf(old->getResult(0))));
  old->erase();
}

} // namespace kgen::row
