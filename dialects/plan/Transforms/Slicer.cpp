#include "dialects/plan/Transforms/Slicer.h"

#include "dialects/plan/IR/Plan.h"

#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace kgen::plan {
namespace {

/// The first axis along which the op moves or joins elements, if its rows stay apart before that.
std::optional<int64_t> axisOf(Operation *any) {
  return TypeSwitch<Operation *, std::optional<int64_t>>(any)
      .Case<ReduceOp, row::ConcatOp, row::GatherOp>(
          [](auto op) { return static_cast<int64_t>(op.getAxis()); })
      .Case<row::TopKOp, row::BestOp, row::TakeOp>(
          [](auto op) { return row::typeOf(op.getInput()).getRank() - 1; })
      .Default(std::nullopt);
}

} // namespace

Slicer::Slicer(ArrayRef<Value> roots, int64_t pieces) : roots(roots), pieces(pieces) {
  DenseSet<Value> needed(llvm::from_range, roots);
  for (Operation &op : llvm::reverse(*Value(roots.front()).getParentBlock())) {
    if (llvm::none_of(op.getResults(), [&](Value v) { return needed.contains(v); }))
      continue;
    ops.push_back(&op);
    if (std::optional<OperandRange> operands = cutOperands(&op)) {
      needed.insert_range(*operands);
      whole.insert_range(op.getOperands().drop_front(operands->size()));
    } else if (auto lookup = dyn_cast<row::LookupOp>(op);
               lookup && coversOneRow(lookup, row::sizeOf(lookup))) {
      // As with a load, each piece reads its own part of the row.
      whole.insert_range(op.getOperands());
    } else if (!isa<row::LoadOp>(op)) {
      whole.insert_range(op.getResults());
    }
  }
  std::ranges::reverse(ops);
}

std::optional<Slicer::CutView> Slicer::cut(row::ViewOp view) const {
  CutView result{row::Shape(row::shapeOf(view)), row::Shape(view.getStrides())};
  int64_t run = row::sizeOf(view.getInput()) / pieces;
  bool inStep = row::sizeOf(view.getInput()) % pieces == 0;
  int64_t left = pieces;
  auto last = static_cast<int64_t>(view.getOffset());
  for (auto [length, stride] : llvm::zip(result.shape, result.strides)) {
    int64_t taken = std::min(left, length);
    if (length % taken != 0 || left % taken != 0)
      return std::nullopt;
    length /= taken;
    left /= taken;
    if (taken > 1) {
      result.readsWhole &= stride == 0;
      inStep &= stride * length == left * run;
    }
    last += (length - 1) * stride;
  }
  return result.readsWhole || (inStep && last < run) ? std::optional(result) : std::nullopt;
}

std::optional<OperandRange> Slicer::cutOperands(Operation *op) const {
  OperandRange all = op->getOperands();
  auto view = dyn_cast<row::ViewOp>(op);
  if (row::isPointwise(op) || isa<row::ConstantOp>(op) || (view && row::isReshape(view)))
    return all;
  if (std::optional<CutView> piece = view ? cut(view) : std::nullopt)
    return all.take_front(piece->readsWhole ? 0 : 1);
  std::optional<int64_t> axis = axisOf(op);
  if (!axis || row::AroundAxis(row::shapeOf(all.front()), *axis).outer % pieces != 0)
    return std::nullopt;
  return isa<row::GatherOp>(op) ? all.take_front() : all;
}

/// It keeps the last axes where it can, since loops are formed along them.
row::Shape Slicer::pieceShape(Value value) const {
  row::Shape shape(row::shapeOf(value));
  while (shape.front() % pieces != 0) {
    shape[1] *= shape.front();
    shape.erase(shape.begin());
  }
  shape.front() /= pieces;
  return shape;
}

SmallVector<Value> Slicer::build() {
  for (Operation *op : ops) {
    row::GraphBuilder b(op);
    b.setInsertionPointAfter(op);
    bool isCut = cutOperands(op).has_value();
    for (Value result : op->getResults()) {
      if (row::sizeOf(result) % pieces != 0) // One of a repeat's that nothing here needs.
        continue;
      row::Shape shape = pieceShape(result);
      Value piece = isCut ? b.reshape(build(op), shape)
                          : row::PieceOp::create(b, row::typeOf(result).clone(shape), result);
      built[result] = piece;
    }
  }
  return llvm::map_to_vector(roots, [&](Value root) { return built.at(root); });
}

Value Slicer::build(Operation *op) const {
  row::GraphBuilder b(op);
  auto view = dyn_cast<row::ViewOp>(op);
  if (view && row::isReshape(view))
    return built.at(view.getInput());
  if (std::optional<CutView> piece = view ? cut(view) : std::nullopt)
    return b.view(piece->readsWhole ? Value(view.getInput()) : built.at(view.getInput()),
                  piece->shape, piece->strides, static_cast<int64_t>(view.getOffset()));

  // The axes before the op's own become one.
  std::optional<int64_t> axis = axisOf(op);
  auto shapeFor = [&](Value value) {
    if (!axis)
      return pieceShape(value);
    row::Shape shape{llvm::product_of(row::shapeOf(value).take_front(*axis)) / pieces};
    llvm::append_range(shape, row::shapeOf(value).drop_front(*axis));
    return shape;
  };
  SmallVector<Value> operands(op->getOperands());
  for (Value &operand :
       MutableArrayRef(operands).take_front(cutOperands(op).value_or(op->getOperands()).size()))
    operand = b.reshape(built.at(operand), shapeFor(operand));
  Operation *copy = b.clone(*op);
  copy->setOperands(operands);
  copy->getResult(0).setType(row::typeOf(op->getResult(0)).clone(shapeFor(op->getResult(0))));
  if (isa<ReduceOp, row::ConcatOp, row::GatherOp>(op))
    copy->setAttr("axis", b.getI64IntegerAttr(1));
  return copy->getResult(0);
}

} // namespace kgen::plan
