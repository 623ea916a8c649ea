// Rounding to bf16 with the integer instructions that every CPU has.
#pragma once

#include "codegen/cpu/Lanes.h"

namespace kgen::codegen::cpu {

/// Both floats of each lane, rounded to nearest even, in one word.
mlir::Value roundHalves(LaneBuilder &b, mlir::Value low, mlir::Value high);

} // namespace kgen::codegen::cpu
