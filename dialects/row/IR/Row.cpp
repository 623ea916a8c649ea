#include "dialects/row/IR/Row.h"

#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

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

llvm::SmallVector<Argument> argumentsOf(llvm::ArrayRef<TensorAttr> tensors) {
  llvm::SmallVector<Argument> arguments;
  runtime::forEachArgument(tensors.data(), tensors.size(), std::mem_fn(&TensorAttr::getExtent),
                           [&](Argument::Kind kind, const TensorAttr *tensor) {
                             arguments.push_back({kind, tensor ? *tensor : TensorAttr()});
                           });
  return arguments;
}

mlir::RankedTensorType TensorAttr::getValueType() const {
  return mlir::RankedTensorType::get(getShape().asArrayRef(), kindOf(getStorage(), getContext()));
}

llvm::SmallVector<TensorAttr> KernelOp::getDeclarations() {
  return llvm::to_vector(getTensors().getAsRange<TensorAttr>());
}

} // namespace kgen::row
