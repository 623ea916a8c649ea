// The row dialect: what a spec does to one token. Row.td documents each op.
#pragma once

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

#include "dialects/row/IR/RowDialect.h.inc"
#include "dialects/row/IR/RowEnums.h.inc"
#define GET_ATTRDEF_CLASSES
#include "dialects/row/IR/RowAttrs.h.inc"
#define GET_OP_CLASSES
#include "dialects/row/IR/RowOps.h.inc"

namespace kgen::row {

/// The attribute that holds the spec's name for an op's result.
inline constexpr llvm::StringLiteral nameAttribute = "row.name";

int64_t byteWidth(Storage storage);

/// f32, i64 or i1: the kind of value that `storage` holds.
mlir::Type kindOf(Storage storage, mlir::MLIRContext *context);

inline mlir::RankedTensorType typeOf(mlir::Value value) {
  return llvm::cast<mlir::RankedTensorType>(value.getType());
}
inline llvm::ArrayRef<int64_t> shapeOf(mlir::Value value) { return typeOf(value).getShape(); }
inline int64_t sizeOf(mlir::Value value) { return typeOf(value).getNumElements(); }
inline mlir::Type kindOf(mlir::Value value) { return typeOf(value).getElementType(); }

} // namespace kgen::row
