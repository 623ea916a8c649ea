// Rewrites that leave fewer kinds of op for the later levels.
#pragma once

#include "dialects/row/IR/Row.h"

namespace kgen::row {

/// Expresses `isin`, `argmax` and `cumsum` as maps and reductions, drops trivial repeats, and
/// turns a sum of the best elements into `row.best`, which tracks no indices.
void normalize(KernelOp kernel);

/// Expresses every `@` as a product and a sum.
void expandMatmuls(KernelOp kernel);

/// Makes each reader of a stored value read a `row.round` instead.
void separateStores(KernelOp kernel);

} // namespace kgen::row
