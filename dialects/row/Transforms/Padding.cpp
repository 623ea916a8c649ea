#include "dialects/row/Transforms/Padding.h"

#include "dialects/row/Transforms/Graph.h"

using namespace mlir;

namespace kgen::row {
namespace {

/// For the last axes of a value.
Bounds boundsOf(ArrayRef<SizeAttr> lengths, int64_t inner = 1) {
  Bounds bounds;
  for (SizeAttr length : llvm::reverse(lengths)) {
    if (!length.isConstant())
      bounds.push_back({inner * length.getCapacity(), length.scaled(inner)});
    inner *= length.getCapacity();
  }
  return bounds;
}

Bounds boundsOf(TensorAttr tensor, size_t firstAxis) {
  if (!tensor.getLengths())
    return {};
  return boundsOf(
      ArrayRef(llvm::to_vector(tensor.getLengths().getAsRange<SizeAttr>())).drop_front(firstAxis));
}

} // namespace

SizeAttr liveOf(ArrayRef<Bound> bounds, int64_t period) {
  const Bound *found = llvm::find_if(bounds, [&](Bound bound) { return bound.period == period; });
  return found == bounds.end() ? nullptr : found->live;
}

Bounds boundsOf(StoreOp store) {
  Bounds bounds = boundsOf(store.getPartLengths());
  llvm::erase_if(bounds, [&](Bound bound) { return sizeOf(store) % bound.period != 0; });
  return bounds;
}

SizeAttr livePiecesOf(StoreOp store, int64_t pieces) {
  int64_t whole = sizeOf(store) * store.getPieceCount();
  SizeAttr live = liveOf(boundsOf(store.getPartLengths()), whole);
  return live && live.getMultiple() % (whole / pieces) == 0 ? live.scaled(1, whole / pieces)
                                                            : nullptr;
}

void Padding::add(Operation *op) {
  if (op->getNumResults() == 1)
    if (Bounds bounds = infer(op); !bounds.empty())
      known[op->getResult(0)] = bounds;
}

void Padding::addReduction(Value result, Value input, int64_t axis) {
  AroundAxis around(shapeOf(input), axis);
  int64_t whole = around.length * around.inner;
  Bounds bounds;
  for (Bound bound : of(input))
    if (around.inner % bound.period == 0)
      bounds.push_back(bound);
    else if (bound.period % whole == 0 && bound.live.getMultiple() % whole == 0)
      bounds.push_back({bound.period / around.length, bound.live.scaled(1, around.length)});
  known[result] = bounds;
}

/// Only a reshape, or a broadcast over leading and trailing axes, keeps the elements in order.
Bounds Padding::infer(ViewOp op) const {
  int64_t repeats = 1, covered = 1;
  for (auto [length, stride] : llvm::reverse(llvm::zip(shapeOf(op), op.getStrides()))) {
    if (length == 1 || (stride == 0 && covered == sizeOf(op.getInput())))
      continue;
    if (stride == 0 && covered == 1)
      repeats *= length;
    else if (stride == covered)
      covered *= length;
    else
      return {};
  }
  Bounds bounds;
  if (covered == sizeOf(op.getInput()))
    for (Bound bound : of(op.getInput()))
      bounds.push_back({bound.period * repeats, bound.live.scaled(repeats)});
  return bounds;
}

Bounds Padding::infer(Operation *any) const {
  return TypeSwitch<Operation *, Bounds>(any)
      .Case([](LoadOp op) { return boundsOf(op.getTensor(), 0); })
      .Case([](LookupOp op) { return boundsOf(op.getTensor(), op.getIds().size() - 1); })
      .Case([&](ViewOp op) { return infer(op); })
      .Case([&](RoundOp op) { return of(op.getInput()); })
      .Case([&](WindowOp op) {
        SmallVector<SizeAttr> lengths{op.getLength()};
        if (op.getCount())
          lengths.insert(lengths.begin(), op.getCountAttr());
        return boundsOf(
            lengths, AroundAxis(shapeOf(op.getInput()), static_cast<int64_t>(op.getAxis())).inner);
      })
      .Case([&](MapOp op) {
        // A `where` may be what gives padding a value.
        Bounds bounds;
        for (Value input : op.getInputs().take_front(op.getFn() == Fn::Where ? 1 : 3))
          for (Bound bound : of(input))
            if (!liveOf(bounds, bound.period))
              bounds.push_back(bound);
        return bounds;
      })
      .Default([](Operation *) { return Bounds(); });
}

} // namespace kgen::row
