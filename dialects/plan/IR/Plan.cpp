#include "dialects/plan/IR/Plan.h"

#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

#include "dialects/plan/IR/PlanDialect.cpp.inc"
#include "dialects/plan/IR/PlanEnums.cpp.inc"
#define GET_ATTRDEF_CLASSES
#include "dialects/plan/IR/PlanAttrs.cpp.inc"
#define GET_OP_CLASSES
#include "dialects/plan/IR/PlanOps.cpp.inc"

using namespace mlir;

namespace kgen::plan {

void PlanDialect::initialize() {
  addAttributes<
#define GET_ATTRDEF_LIST
#include "dialects/plan/IR/PlanAttrs.cpp.inc"
      >();
  addOperations<
#define GET_OP_LIST
#include "dialects/plan/IR/PlanOps.cpp.inc"
      >();
}

HomeAttr homeOf(Value value) {
  auto result = dyn_cast<OpResult>(value);
  auto homes = result ? result.getOwner()->getAttrOfType<ArrayAttr>(homesAttribute) : nullptr;
  return homes ? cast<HomeAttr>(homes[result.getResultNumber()]) : nullptr;
}

LogicalResult ReduceOp::verify() {
  if (getAxis() >= row::typeOf(getInput()).getRank() ||
      row::sizeOf(getResult()) * getLength() != row::sizeOf(getInput()))
    return emitOpError("must remove one axis of its input");
  if (getFactor() && getFactor().getType() != getInput().getType())
    return emitOpError("needs a factor of its input's type");
  if (getWays() != 0 && (!llvm::isPowerOf2_64(getWays()) || getLength() % getRun() != 0))
    return emitOpError("needs whole runs and a power of two of ways");
  return success();
}

LogicalResult ContractionOp::verify() {
  int64_t depth = row::sizeOf(getOperand());
  ArrayRef<int64_t> weights = row::shapeOf(getWeights());
  if (weights.size() != 2 || weights[1] != depth ||
      llvm::any_of(getRiders(), [&](Value rider) { return row::sizeOf(rider) != depth; }))
    return emitOpError("needs operands of one depth");
  if (getPaddedDepth() < depth || depth % getSplit().getBands() != 0)
    return emitOpError("has a split that does not cover its depth");
  return success();
}

LogicalResult StageOp::verify() {
  if (!llvm::isPowerOf2_64(getLanes()) || getParentOp().getThreads() % getLanes() != 0)
    return emitOpError("needs a power of two of lanes that divides the group");
  return success();
}

LogicalResult GemmOp::verify() {
  if (!llvm::hasSingleElement(getRegion().getOps<ContractionOp>()))
    return emitOpError("must hold one contraction");
  return success();
}

} // namespace kgen::plan
