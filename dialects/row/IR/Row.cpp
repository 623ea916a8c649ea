#include "dialects/row/IR/Row.h"

#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

#include <numeric>

#include "dialects/row/IR/RowDialect.cpp.inc"
#include "dialects/row/IR/RowEnums.cpp.inc"
#define GET_ATTRDEF_CLASSES
#include "dialects/row/IR/RowAttrs.cpp.inc"
#define GET_OP_CLASSES
#include "dialects/row/IR/RowOps.cpp.inc"

namespace kgen::row {

void RowDialect::initialize() {
  addAttributes<
#define GET_ATTRDEF_LIST
#include "dialects/row/IR/RowAttrs.cpp.inc"
      >();
  addOperations<
#define GET_OP_LIST
#include "dialects/row/IR/RowOps.cpp.inc"
      >();
}

// The dialect's enums convert to the runtime's by a cast.
#define KGEN_SAME_VALUE(Name, enumerator, facts) static_assert((enumerator) == int(Storage::Name));
KGEN_ELEMENT_TYPES(KGEN_SAME_VALUE)
#undef KGEN_SAME_VALUE
static_assert(KGEN_IN == int(Role::In) && KGEN_WEIGHT == int(Role::Weight) &&
              KGEN_OUT == int(Role::Out) && KGEN_INOUT == int(Role::InOut));
static_assert(KGEN_SCALAR == int(Extent::Scalar) && KGEN_SHARED == int(Extent::Shared) &&
              KGEN_PER_TOKEN == int(Extent::PerToken) && KGEN_TABLE == int(Extent::Table));

mlir::Type kindOf(Storage storage, mlir::MLIRContext *context) {
  if (factsOf(storage).isFloat)
    return mlir::Float32Type::get(context);
  return mlir::IntegerType::get(context, factsOf(storage).isBool ? 1 : 64);
}

runtime::TensorForm formOf(TensorAttr tensor) {
  return {static_cast<kgen_extent>(tensor.getExtent()),
          static_cast<int32_t>(tensor.getShape().size()), tensor.isStrided(), tensor.isOptional()};
}

llvm::SmallVector<Argument> argumentsOf(llvm::ArrayRef<TensorAttr> tensors) {
  llvm::SmallVector<Argument> arguments;
  runtime::forEachArgument(tensors.data(), tensors.size(), formOf,
                           [&](Argument::Kind kind, const TensorAttr *tensor, int32_t axis) {
                             arguments.push_back({kind, tensor ? *tensor : TensorAttr(), axis});
                           });
  return arguments;
}

SizeAttr SizeAttr::scaled(int64_t factor, int64_t divisor) const {
  return get(getContext(), getMultiple() * factor / divisor, getSlot(),
             getFrom() * factor / divisor, getTo() * factor / divisor, getFactor(), getDivisor());
}

SizeAttr SizeAttr::inPiecesOf(int64_t length) const {
  if (getMultiple() % length == 0)
    return scaled(1, length);
  assert(!isConstant() && getDivisor() == 1);
  int64_t common = std::gcd(getMultiple(), length);
  return get(getContext(), 1, getSlot(), llvm::divideCeilSigned(getFrom(), length),
             llvm::divideCeilSigned(getTo(), length), getMultiple() / common, length / common);
}

SizeAttr TensorAttr::getLength(size_t axis) const {
  return getLengths() ? llvm::cast<SizeAttr>(getLengths()[axis])
                      : SizeAttr::get(getContext(), getShape()[axis]);
}

TensorAttr TensorAttr::inBytes() const {
  if (getStorage() != Storage::F4E2M1)
    return *this;
  mlir::Builder b(getContext());
  llvm::SmallVector<int64_t> shape(getShape().asArrayRef());
  shape.back() = llvm::divideCeilSigned(shape.back(), 2);
  mlir::ArrayAttr lengths = getLengths();
  if (lengths) {
    llvm::SmallVector<mlir::Attribute> halved(lengths.getValue());
    halved.back() = getLength(shape.size() - 1).scaled(1, 2);
    lengths = b.getArrayAttr(halved);
  }
  return get(getContext(), getName(), getRole(), Storage::U8, getExtent(),
             b.getDenseI64ArrayAttr(shape), lengths, getMarks());
}

llvm::SmallVector<SizeAttr> StoreOp::getPartLengths() {
  if (getLengths())
    return llvm::to_vector(getLengthsAttr().getAsRange<SizeAttr>());
  llvm::SmallVector<SizeAttr> lengths;
  for (int64_t axis = std::max<int64_t>(getIds().size(), 1) - 1;
       axis < getTensor().getShape().size(); ++axis)
    lengths.push_back(getTensor().getLength(axis));
  return lengths;
}

mlir::RankedTensorType TensorAttr::getValueType() const {
  return mlir::RankedTensorType::get(getShape().asArrayRef(), kindOf(getStorage(), getContext()));
}

llvm::SmallVector<TensorAttr> KernelOp::getDeclarations() {
  return llvm::to_vector(getTensors().getAsRange<TensorAttr>());
}

} // namespace kgen::row
