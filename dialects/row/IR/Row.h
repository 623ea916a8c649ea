// The row dialect: what a spec does to one token. Row.td documents each op.
#pragma once

#include "dialects/row/IR/Functions.h"
#include "runtime/core/CallLayout.h"

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

namespace kgen::row {

/// Each element of the result is an element of operand 0.
template <class Op>
// NOLINTNEXTLINE(bugprone-crtp-constructor-accessibility): mlir::Op derives from it, not `Op`.
class CopiesElements : public mlir::OpTrait::TraitBase<Op, CopiesElements> {};

} // namespace kgen::row

#include "dialects/row/IR/RowDialect.h.inc"
#define GET_ATTRDEF_CLASSES
#include "dialects/row/IR/RowAttrs.h.inc"
#define GET_OP_CLASSES
#include "dialects/row/IR/RowOps.h.inc"

namespace kgen::row {

/// The attribute that holds the spec's name for an op's result.
inline constexpr llvm::StringLiteral nameAttribute = "row.name";
/// On a view whose value the interpreter is to report, under this name.
inline constexpr llvm::StringLiteral markAttribute = "row.mark";

/// On a store or a scan, until plan-partition: the launch that it belongs in, counted from 0, and
/// the tokens that one row of its stage stands for. With 0 there is one row, whatever the tokens.
inline constexpr llvm::StringLiteral phaseAttribute = "row.phase";
inline constexpr llvm::StringLiteral rowTokensAttribute = "row.row_tokens";

using runtime::TypeFacts;

constexpr const TypeFacts &factsOf(Storage storage) {
  return runtime::factsOf(static_cast<kgen_type>(storage));
}
constexpr int64_t byteWidth(Storage storage) { return factsOf(storage).bytes; }

struct Argument {
  using Kind = runtime::ArgumentKind;
  Kind kind;
  TensorAttr tensor; ///< Null for Tokens and Workspace.
  int32_t axis;
};

runtime::TensorForm formOf(TensorAttr tensor);

/// What each entry takes, in order, if its kernel declares `tensors`.
llvm::SmallVector<Argument> argumentsOf(llvm::ArrayRef<TensorAttr> tensors);

/// f32, i64 or i1: the kind of value that `storage` holds.
mlir::Type kindOf(Storage storage, mlir::MLIRContext *context);

/// Whether the op's result depends on other tokens.
inline bool crossesTokens(mlir::Operation *op) {
  return llvm::isa<AcrossOp, RunningOp, BincountOp, CumcountOp>(op);
}

inline mlir::RankedTensorType typeOf(mlir::Value value) {
  return llvm::cast<mlir::RankedTensorType>(value.getType());
}
inline llvm::ArrayRef<int64_t> shapeOf(mlir::Value value) { return typeOf(value).getShape(); }
inline int64_t sizeOf(mlir::Value value) { return typeOf(value).getNumElements(); }
inline mlir::Type kindOf(mlir::Value value) { return typeOf(value).getElementType(); }

} // namespace kgen::row
