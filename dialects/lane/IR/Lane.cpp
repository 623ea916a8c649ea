#include "dialects/lane/IR/Lane.h"

#include "dialects/lane/IR/LaneDialect.cpp.inc"
#include "dialects/lane/IR/LaneEnums.cpp.inc"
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

LogicalResult LoadOp::verify() { return verifyAccess(*this, getValues().getTypes()); }

LogicalResult StoreOp::verify() { return verifyAccess(*this, getValues().getTypes()); }

LogicalResult MatrixOp::verify() {
  return getSums().size() == getNumResults() ? success() : emitOpError("must yield each sum");
}

} // namespace kgen::lane
