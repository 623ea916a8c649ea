#pragma once

#include "dialects/row/IR/Row.h"

namespace kgen::row {

/// Whether the op has only a few rows, of floats.
bool suitsRadixSelect(KthOp op);

/// Replaces the op. See LongRow for `spreads`.
void selectByRadix(KthOp op, bool spreads);

} // namespace kgen::row
