// What makes each row op legal. Row.td says what each one means.
#include "dialects/row/IR/Row.h"

#include "llvm/ADT/StringSet.h"

using namespace mlir;

namespace kgen::row {
namespace {

using Shape = llvm::SmallVector<int64_t>;

bool isFloat(Type kind) { return kind.isF32(); }
bool isBoolean(Type kind) { return kind.isInteger(1); }

LogicalResult expectResult(Operation *op, ArrayRef<int64_t> shape, Type kind) {
  auto wanted = RankedTensorType::get(shape, kind);
  if (op->getResult(0).getType() != wanted)
    return op->emitOpError("must give ") << wanted << ", not " << op->getResult(0).getType();
  return success();
}

LogicalResult expectAxis(Operation *op, Value input, uint64_t axis) {
  if (axis >= shapeOf(input).size())
    return op->emitOpError("has no axis ") << static_cast<int64_t>(axis);
  return success();
}

LogicalResult expectAxisRemoved(Operation *op, Value input, uint64_t axis, Type kind) {
  if (failed(expectAxis(op, input, axis)))
    return failure();
  Shape shape(shapeOf(input));
  shape.erase(shape.begin() + axis);
  return expectResult(op, shape, kind);
}

/// Other levels put these ops in regions of their own, and may add workspace tensors.
LogicalResult expectDeclared(Operation *op, TensorAttr tensor) {
  auto kernel = op->getParentOfType<KernelOp>();
  if (kernel && tensor.getRole() != Role::Workspace &&
      !llvm::is_contained(kernel.getTensors(), tensor))
    return op->emitOpError("uses ") << tensor.getName() << ", which its kernel does not declare";
  return success();
}

LogicalResult expectSameLeadingAxes(Operation *op, Value a, Value b) {
  if (shapeOf(a).empty() || shapeOf(b).empty() || shapeOf(a).drop_back() != shapeOf(b).drop_back())
    return op->emitOpError("needs equal leading axes, and a last one, in ")
           << a.getType() << " and " << b.getType();
  return success();
}

LogicalResult verifySelection(Operation *op) {
  Value input = op->getOperand(0), result = op->getResult(0);
  if (failed(expectSameLeadingAxes(op, input, result)))
    return failure();
  if (shapeOf(result).back() > shapeOf(input).back())
    return op->emitOpError("picks more elements than its input has");
  return success();
}

/// Other levels give values an encoding, which is theirs to check.
bool sameButForEncoding(Type a, Type b) {
  auto first = dyn_cast<RankedTensorType>(a), second = dyn_cast<RankedTensorType>(b);
  return first && second && first.getShape() == second.getShape() &&
         first.getElementType() == second.getElementType();
}

/// The shape of the `ids`, and then of the tensor's axes after those that they pick from.
FailureOr<Shape> shapePicked(Operation *op, TensorAttr tensor, ValueRange ids) {
  ArrayRef<int64_t> own = tensor.getShape();
  if (ids.empty())
    return Shape(own);
  if (tensor.getExtent() != Extent::Table && tensor.getExtent() != Extent::PerToken)
    return op->emitOpError("needs a table");
  if (ids.size() > own.size() + 1 || !llvm::all_equal(ids.getTypes()))
    return op->emitOpError("needs ids of one shape, for at most all of its table's axes");
  Shape shape(shapeOf(ids.front()));
  llvm::append_range(shape, own.drop_front(ids.size() - 1));
  return shape;
}

LogicalResult expectScalar(Operation *op) { return expectResult(op, {}, kindOf(op->getResult(0))); }

} // namespace

LogicalResult KernelOp::verify() {
  if (getTensorDocs().size() != getTensors().size())
    return emitOpError("needs one entry of tensor_docs for each tensor");
  if (getRegion().getNumArguments() != 0)
    return emitOpError("takes no block arguments");
  llvm::DenseMap<Attribute, int> stores;
  llvm::DenseSet<Attribute> updated;
  for (auto store : getRegion().getOps<StoreOp>())
    if (store.isWhole())
      ++stores[store.getTensor()];
    else
      updated.insert(store.getTensor());
  llvm::StringSet<> names;
  for (TensorAttr tensor : getDeclarations()) {
    ArrayRef<int64_t> shape = tensor.getShape();
    if (!names.insert(tensor.getName()).second)
      return emitOpError("declares ") << tensor.getName() << " twice";
    if (llvm::any_of(shape, [](int64_t size) { return size < 1; }))
      return emitOpError("declares ") << tensor.getName() << " with an empty axis";
    if (tensor.getExtent() == Extent::Scalar && !shape.empty())
      return emitOpError("declares the scalar ") << tensor.getName() << " with a shape";
    if (tensor.getLengths() &&
        !llvm::equal(tensor.getLengths(), shape, [](Attribute length, int64_t size) {
          return isa<SizeAttr>(length) && cast<SizeAttr>(length).getCapacity() == size;
        }))
      return emitOpError("declares ")
             << tensor.getName() << " with lengths that do not end at its shape";
    if (tensor.isWritten() && tensor.getExtent() == Extent::Scalar)
      return emitOpError("writes ") << tensor.getName() << ", which is passed by value";
    if (tensor.isWritten() &&
        (stores.lookup(tensor) > 1 || (stores.lookup(tensor) == 0 && !updated.contains(tensor))))
      return emitOpError("must store ") << tensor.getName() << " exactly once";
  }
  return success();
}

LogicalResult LoadOp::verify() {
  TensorAttr tensor = getTensor();
  if (tensor.getExtent() == Extent::Table)
    return emitOpError("cannot read a whole table");
  if (failed(expectDeclared(*this, tensor)))
    return failure();
  return expectResult(*this, tensor.getShape(), kindOf(tensor.getStorage(), getContext()));
}

LogicalResult LookupOp::verify() {
  TensorAttr tensor = getTensor();
  if (getIds().empty())
    return emitOpError("needs ids");
  FailureOr<Shape> shape = shapePicked(*this, tensor, getIds());
  if (failed(shape) || failed(expectDeclared(*this, tensor)))
    return failure();
  return expectResult(*this, *shape, kindOf(tensor.getStorage(), getContext()));
}

LogicalResult StoreOp::verify() {
  TensorAttr tensor = getTensor();
  if (tensor.getRole() == Role::In || tensor.getRole() == Role::Weight)
    return emitOpError("cannot write the input ") << tensor.getName();
  if (tensor.isWritten() && (*this)->getParentOfType<RepeatOp>())
    return emitOpError("cannot write an output inside a repeat");
  if (failed(expectDeclared(*this, tensor)))
    return failure();
  if ((tensor.getExtent() == Extent::Table) != (getFills() || !getIds().empty()))
    return emitOpError("takes ids, or fills, exactly if it writes a table");
  FailureOr<Shape> shape = shapePicked(*this, tensor, getIds());
  if (failed(shape))
    return failure();
  size_t axes = tensor.getShape().size() + 1 - std::max<size_t>(getIds().size(), 1);
  if ((getStarts() || getLengths()) &&
      !(getStarts() && getLengths() && getStarts()->size() == axes && getLengths()->size() == axes))
    return emitOpError("needs a start and a length for each axis after its ids");
  for (auto [size, length] : llvm::zip(MutableArrayRef(*shape).take_back(axes), getPartLengths()))
    size = length.getCapacity();
  auto wanted = tensor.getValueType().clone(*shape);
  if (getPieces() && sizeOf(*this) * getPieceCount() == wanted.getNumElements())
    wanted = wanted.clone(shapeOf(*this));
  if (!sameButForEncoding(getType(), wanted))
    return emitOpError("must give ") << wanted << ", not " << getType();
  return success();
}

LogicalResult ConstantOp::verify() {
  Type given = cast<TypedAttr>(getValue()).getType(), kind = kindOf(getResult());
  if (given.isF64() ? !isFloat(kind) : given != kind)
    return emitOpError("cannot fill ") << getType() << " with a value of type " << given;
  return success();
}

LogicalResult TokenOp::verify() { return expectScalar(*this); }

LogicalResult TokensOp::verify() { return expectScalar(*this); }

LogicalResult SizeOp::verify() { return expectScalar(*this); }

LogicalResult HeightOp::verify() {
  return getTensor().getExtent() == Extent::Table ? expectScalar(*this)
                                                  : emitOpError("needs a table");
}

LogicalResult GivenOp::verify() {
  if (!getTensor().isOptional())
    return emitOpError("needs an optional tensor");
  return expectResult(*this, {}, IntegerType::get(getContext(), 1));
}

LogicalResult MapOp::verify() {
  ValueRange inputs = getInputs();
  StringRef name = stringifyFn(getFn());
  if (inputs.size() != factsOf(getFn()).arity)
    return emitOpError() << name << " takes " << factsOf(getFn()).arity << " operands";
  for (Value input : inputs)
    if (shapeOf(input) != shapeOf(getResult()))
      return emitOpError("does not broadcast ") << input.getType() << " to " << getType();
  if (getFn() == Fn::Where) {
    if (!isBoolean(kindOf(inputs.front())))
      return emitOpError("where takes a boolean first");
    inputs = inputs.drop_front();
  }
  if (!llvm::all_equal(inputs.getTypes()))
    return emitOpError() << name << " takes operands of one kind";
  Type kind = resultKindOf(getFn(), kindOf(inputs.front()));
  if (!kind)
    return emitOpError() << name << " does not take " << kindOf(inputs.front());
  return expectResult(*this, shapeOf(getResult()), kind);
}

LogicalResult RoundOp::verify() {
  if (kindOf(getInput()) != kindOf(getStorage(), getContext()))
    return emitOpError("cannot store ")
           << kindOf(getInput()) << " as " << stringifyStorage(getStorage());
  return expectResult(*this, shapeOf(getInput()), kindOf(getInput()));
}

LogicalResult ViewOp::verify() {
  ArrayRef<int64_t> shape = shapeOf(getResult());
  if (getStrides().size() != shape.size())
    return emitOpError("needs one stride for each axis of its result");
  uint64_t last = getOffset();
  for (auto [size, stride] : llvm::zip(shape, getStrides())) {
    if (stride < 0)
      return emitOpError("has a negative stride");
    last = llvm::SaturatingMultiplyAdd<uint64_t>(size - 1, stride, last);
  }
  if (last >= static_cast<uint64_t>(sizeOf(getInput())))
    return emitOpError("reaches outside its input");
  return expectResult(*this, shape, kindOf(getInput()));
}

LogicalResult WindowOp::verify() {
  if (failed(expectAxis(*this, getInput(), getAxis())))
    return failure();
  Shape shape(shapeOf(getInput()));
  if (getWithin().getMost() > shape[getAxis()])
    return emitOpError("looks within more than its input has");
  shape[getAxis()] = getLength().getCapacity();
  if (getCount())
    shape.insert(shape.begin() + getAxis(), getCount()->getCapacity());
  return expectResult(*this, shape, kindOf(getInput()));
}

LogicalResult PieceOp::verify() {
  if (kindOf(*this) != kindOf(getInput()) || sizeOf(getInput()) % sizeOf(*this) != 0)
    return emitOpError("needs a size that divides its input's, and the same kind of element");
  return success();
}

LogicalResult ConcatOp::verify() {
  if (getInputs().empty())
    return emitOpError("needs an input");
  Value first = getInputs().front();
  Shape shape(shapeOf(first));
  int64_t length = 0;
  for (Value input : getInputs()) {
    if (failed(expectAxis(*this, input, getAxis())))
      return failure();
    if (getAxis() < shape.size())
      length += shape[getAxis()] = shapeOf(input)[getAxis()];
    if (shapeOf(input) != ArrayRef(shape) || kindOf(input) != kindOf(first))
      return emitOpError("cannot join ") << first.getType() << " and " << input.getType();
  }
  shape[getAxis()] = length;
  return expectResult(*this, shape, kindOf(first));
}

LogicalResult GatherOp::verify() {
  if (failed(expectAxis(*this, getInput(), getAxis())))
    return failure();
  Shape shape(shapeOf(getInput()).take_front(getAxis()));
  llvm::append_range(shape, shapeOf(getIds()));
  llvm::append_range(shape, shapeOf(getInput()).drop_front(getAxis() + 1));
  return expectResult(*this, shape, kindOf(getInput()));
}

LogicalResult TakeOp::verify() {
  if (failed(expectSameLeadingAxes(*this, getInput(), getIds())))
    return failure();
  return expectResult(*this, shapeOf(getIds()), kindOf(getInput()));
}

LogicalResult ReduceOp::verify() {
  if (getCombiner() == Combiner::Sum && isBoolean(kindOf(getInput())))
    return emitOpError("cannot sum booleans");
  return expectAxisRemoved(*this, getInput(), getAxis(), kindOf(getInput()));
}

LogicalResult CumsumOp::verify() {
  if (failed(expectAxis(*this, getInput(), getAxis())))
    return failure();
  return expectResult(*this, shapeOf(getInput()), kindOf(getInput()));
}

LogicalResult ArgmaxOp::verify() {
  return expectAxisRemoved(*this, getInput(), getAxis(), kindOf(getResult()));
}

LogicalResult MatmulOp::verify() {
  ArrayRef<int64_t> lhs = shapeOf(getLhs()), rhs = shapeOf(getRhs());
  if (lhs.empty() || lhs.size() > 2 || rhs.empty() || rhs.size() > 2)
    return emitOpError("takes operands of rank 1 or 2");
  if (lhs.back() != rhs.front())
    return emitOpError("contracts axes of ") << lhs.back() << " and " << rhs.front() << " elements";
  Shape shape(lhs.drop_back());
  llvm::append_range(shape, rhs.drop_front());
  return expectResult(*this, shape, kindOf(getLhs()));
}

LogicalResult IsInOp::verify() {
  if (shapeOf(getSet()).size() != 1 || kindOf(getSet()) != kindOf(getInput()))
    return emitOpError("needs a 1-D set of its input's kind");
  return expectResult(*this, shapeOf(getInput()), IntegerType::get(getContext(), 1));
}

LogicalResult TopKOp::verify() { return verifySelection(*this); }

LogicalResult BestOp::verify() { return verifySelection(*this); }

LogicalResult KthOp::verify() {
  ArrayRef<int64_t> shape = shapeOf(getInput());
  if (shape.empty() || shapeOf(getRank()) != shape.drop_back() ||
      isFloat(kindOf(getRank())) != (getWeights() != nullptr) ||
      (getWeights() && shapeOf(getWeights()) != shape))
    return emitOpError(
        "needs a rank for each row: an integer, or a float and a weight for each element");
  return expectResult(*this, shape.drop_back(), kindOf(getInput()));
}

LogicalResult TallyOp::verify() {
  if ((getTerms() && shapeOf(getTerms()) != shapeOf(getIds())) ||
      (getMatters() &&
       (!kindOf(getMatters()).isInteger(1) || sizeOf(getIds()) % sizeOf(getMatters()) != 0)))
    return emitOpError("needs a term for each id, and a boolean for each run of them");
  return expectResult(*this, sizeOf(getResult()), kindOf(getIds()));
}

LogicalResult AcrossOp::verify() {
  if (getCombiner() == Combiner::Sum && isFloat(kindOf(getInput())))
    return emitOpError("cannot sum floats exactly");
  return expectResult(*this, shapeOf(getInput()), kindOf(getInput()));
}

LogicalResult RunningOp::verify() {
  return expectResult(*this, shapeOf(getInput()), kindOf(getInput()));
}

LogicalResult BincountOp::verify() {
  return expectResult(*this, sizeOf(getResult()), kindOf(getIds()));
}

LogicalResult CumcountOp::verify() {
  return expectResult(*this, shapeOf(getIds()), kindOf(getIds()));
}

LogicalResult ScanOp::verify() {
  if (getTensor().getRole() != Role::Workspace || getTensor().getExtent() != Extent::Table)
    return emitOpError("needs a table in the workspace");
  return success();
}

LogicalResult RepeatOp::verify() {
  if (static_cast<int64_t>(getCount()) < 0)
    return emitOpError("has a negative count");
  Block &body = getRegion().front();
  if (!llvm::equal(getInits().getTypes(), getResultTypes(), sameButForEncoding) ||
      !llvm::equal(body.getArgumentTypes(), getResultTypes(), sameButForEncoding))
    return emitOpError("needs the same types for its operands, block arguments and results");
  if (body.empty() || !isa<YieldOp>(body.back()))
    return emitOpError("must end in row.yield");
  return success();
}

LogicalResult YieldOp::verify() {
  if (!llvm::equal(getValues().getTypes(), (*this)->getParentOp()->getResultTypes(),
                   sameButForEncoding))
    return emitOpError("must yield the types that its repeat carries");
  return success();
}

} // namespace kgen::row
