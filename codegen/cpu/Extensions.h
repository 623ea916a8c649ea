// The lane ops that only some x86 processors have: AVX-512 BF16 and AMX.
#pragma once

#include "codegen/cpu/Lanes.h"

namespace kgen::codegen::cpu {

/// Each lane's two floats as bf16, side by side in a word.
Value roundPairs(LaneBuilder &b, Value low, Value high);

/// One of the `lane.tile_*` ops. `operands` stand for its own.
Values lowerTileOp(LaneBuilder &b, mlir::Operation *op, const Values &operands);

/// Of the operands of a `lane.dot`.
mlir::Value dotPairs(LaneBuilder &b, const Values &operands);

} // namespace kgen::codegen::cpu
