// The plan dialect: fixed arithmetic, launches, loops and buffers. The .td files document it.
#pragma once

#include "dialects/row/IR/Row.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/TensorEncoding.h"

#include "dialects/plan/IR/Enums.h.inc"
#include "dialects/plan/IR/PlanDialect.h.inc"

namespace kgen::plan {

/// One axis of a layout, with the radix of each digit.
struct Axis {
  int64_t length = 1;
  int64_t vector = 1;
  int64_t lanes = 1;
  int64_t groups = 1;
  int64_t registers = 1;
  int64_t turns = 0; ///< 0 if the tensor is held.

  bool operator==(const Axis &) const = default;
  /// The positions that one turn covers.
  int64_t span() const { return vector * lanes * groups * registers; }
  friend llvm::hash_code hash_value(const Axis &a) {
    return llvm::hash_combine(a.length, a.vector, a.lanes, a.groups, a.registers, a.turns);
  }
};

/// One digit of a packing.
struct Digit {
  Field field;
  Coordinate coordinate;
  int64_t radix;
  int64_t stride = 1;

  bool operator==(const Digit &) const = default;
  friend llvm::hash_code hash_value(const Digit &d) {
    return llvm::hash_combine(d.field, d.coordinate, d.radix, d.stride);
  }
};

} // namespace kgen::plan

#define GET_ATTRDEF_CLASSES
#include "dialects/plan/IR/PlanAttrs.h.inc"

namespace kgen::plan {

inline constexpr llvm::StringLiteral targetAttribute = "plan.target";

/// Marks a square root, or a division of 1, for which the hardware's approximation will do. It is
/// true where the result cannot be subnormal.
inline constexpr llvm::StringLiteral approximateAttribute = "plan.approximate";

/// That of the nearest module. With none, it is one lane with no features.
TargetAttr targetOf(mlir::Operation *op);

/// Null if the tensor has none.
LayoutAttr layoutOf(mlir::Value value);
PackingAttr packingOf(mlir::Value value);

/// A stage's or a GEMM's groups: ceil(tokens / tokensPerTile) * groupsPerTile. With 0 tokens for a
/// tile, there is one.
struct Grid {
  int64_t tokensPerTile = 1;
  int64_t groupsPerTile = 1;
  Order order = Order::Forward;
};
Grid gridOf(mlir::Operation *op);
class GemmOp;
std::vector<GemmOp> gemmsOf(mlir::Operation *op);

/// What a step of a tiled GEMM keeps in local memory.
struct TileShape {
  explicit TileShape(GemmOp gemm);
  int64_t columns; ///< Of the grid of subgroups.
  int64_t rows;
  int64_t pairs;         ///< Of factors, that a lane has for one tile of tokens.
  int64_t instructions;  ///< For one tile of outputs. Each has a *fragment* of the weights.
  int64_t fragments;     ///< Of one column.
  int64_t fragmentWords; ///< For each lane.
};

/// The threads of a group that take part in a stage or a GEMM.
int64_t threadsOf(mlir::Operation *op);

struct BufferShape {
  mlir::Type element;
  int64_t rows;
  int64_t columns;
};

} // namespace kgen::plan

#define GET_OP_CLASSES
#include "dialects/plan/IR/PlanOps.h.inc"

namespace kgen::plan {

/// Whether a launch needs what the one before it has done for other tokens, or does not run for
/// each token. Then one group cannot take a few tokens through all of them.
bool spansTokens(ScheduleOp schedule);

/// That of a barrier which the whole of a team takes part in.
Scope scopeOf(StageOp stage);
bool hasBuffers(mlir::Operation *part);
llvm::SmallVector<row::TensorAttr> workspaceTensorsOf(mlir::Operation *root);
/// Whether one group takes a token through the whole schedule, which has no workspace. What would
/// be there is in local memory.
bool keepsWorkspaceLocal(LaunchOp launch);
int64_t bytesOf(llvm::ArrayRef<row::TensorAttr> tensors);

} // namespace kgen::plan
