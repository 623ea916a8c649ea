#pragma once

#include "dialects/row/IR/Row.h"

namespace kgen::row {

/// Whether the op has a few long rows of floats.
bool suitsRadixSelect(KthOp op);

/// Replaces the op. See LongRow for `spreads`.
void selectByRadix(KthOp op, bool spreads);

} // namespace kgen::row
