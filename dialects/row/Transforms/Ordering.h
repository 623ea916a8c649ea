// Orders that depend only on what a kernel computes, and not on how its spec is written.
#pragma once

#include "dialects/row/IR/Row.h"

namespace kgen::row {

/// Of a function that commutes: the operand with the longer chain behind it comes first, then the
/// one that reads only earlier tensors, or earlier slices of one. A constant comes last.
void orderOperands(KernelOp kernel);

/// Stores follow the declarations, and any other op comes just before the first op that needs it.
void orderOps(KernelOp kernel);

} // namespace kgen::row
