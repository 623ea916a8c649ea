#include "dialects/lane/IR/Lane.h"

#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

#include "dialects/lane/IR/LaneDialect.cpp.inc"
#include "dialects/lane/IR/LaneEnums.cpp.inc"
#define GET_TYPEDEF_CLASSES
#include "dialects/lane/IR/LaneTypes.cpp.inc"
#define GET_OP_CLASSES
#include "dialects/lane/IR/LaneOps.cpp.inc"

using namespace mlir;

namespace kgen::lane {
namespace {

LogicalResult verifyAccess(Operation *op, TypeRange types) {
  if (!llvm::isPowerOf2_64(types.size()) || !llvm::all_equal(types) ||
      types.size() * bytesOf(types.front()) > 16)
    return op->emitOpError("must move a power of two of like values, 16 bytes at most");
  return success();
}

} // namespace

void LaneDialect::initialize() {
  addTypes<TileType>();
  addOperations<
#define GET_OP_LIST
#include "dialects/lane/IR/LaneOps.cpp.inc"
      >();
}

BlockArgument argumentBehind(Value pointer) {
  while (auto advance = pointer.getDefiningOp<AdvanceOp>())
    pointer = advance.getPointer();
  return dyn_cast<BlockArgument>(pointer);
}

SmallVector<int64_t> assumedAlignments(func::FuncOp entry) {
  SmallVector<int64_t> alignments(entry.getNumArguments(), 1);
  auto note = [&](Value pointer, TypeRange types) {
    BlockArgument argument = argumentBehind(pointer);
    if (!argument || entry.getArgAttr(argument.getArgNumber(), alignedAttribute))
      return;
    unsigned number = argument.getArgNumber();
    auto element = entry.getArgAttrOfType<TypeAttr>(number, elementAttribute);
    int64_t bytes = std::ssize(types) * bytesOf(types.front());
    if (!element || bytes > bytesOf(element.getValue()))
      alignments[number] = std::max(alignments[number], bytes);
  };
  entry.walk([&](LoadOp op) { note(op.getPointer(), op.getValues().getTypes()); });
  entry.walk([&](StoreOp op) { note(op.getPointer(), op.getValues().getTypes()); });
  entry.walk([&](CopyOp op) {
    note(op.getFrom(), SmallVector<Type>(4, IntegerType::get(op.getContext(), 32)));
  });
  return alignments;
}

LogicalResult LoadOp::verify() { return verifyAccess(*this, getValues().getTypes()); }

LogicalResult StoreOp::verify() { return verifyAccess(*this, getValues().getTypes()); }

LogicalResult BlockLoadOp::verify() {
  bool isLegal = (getScale() == 2 || getScale() == 4) && llvm::isPowerOf2_64(getNumResults()) &&
                 getNumResults() * 4 / getScale() <= 8 && llvm::all_equal(getResultTypes());
  return isLegal ? success() : emitOpError("gives a lane up to 8 elements, of 2 or 4 bytes");
}

LogicalResult RowsLoadOp::verify() {
  return getNumResults() == words && getRowBytes() >= 64 && getRowBytes() % 4 == 0
             ? success()
             : emitOpError("gives 8 words, of rows that have 16 or more");
}

LogicalResult SendOp::verify() {
  return getValues().size() == 4 ? success() : emitOpError("takes four values");
}

LogicalResult MatrixOp::verify() {
  return getSums().size() == getNumResults() ? success() : emitOpError("must yield each sum");
}

} // namespace kgen::lane
