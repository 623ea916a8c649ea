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

int64_t byteWidth(Storage storage) {
  switch (storage) {
  case Storage::I64:
    return 8;
  case Storage::F32:
  case Storage::I32:
    return 4;
  case Storage::F16:
  case Storage::BF16:
    return 2;
  default:
    return 1;
  }
}

mlir::Type kindOf(Storage storage, mlir::MLIRContext *context) {
  if (storage <= Storage::F8E4M3)
    return mlir::Float32Type::get(context);
  return mlir::IntegerType::get(context, storage == Storage::Bool ? 1 : 64);
}

mlir::RankedTensorType TensorAttr::getValueType() const {
  return mlir::RankedTensorType::get(getShape().asArrayRef(), kindOf(getStorage(), getContext()));
}

llvm::SmallVector<TensorAttr> KernelOp::getDeclarations() {
  return llvm::to_vector(getTensors().getAsRange<TensorAttr>());
}

} // namespace kgen::row
