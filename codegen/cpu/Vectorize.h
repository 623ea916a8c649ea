#pragma once

#include "mlir/IR/BuiltinOps.h"

namespace kgen::cpu {

/// Rewrites each lane function to run a subgroup of `width` lanes as one vector, behind an entry
/// with the signature that Artifact.h gives.
void vectorize(mlir::ModuleOp module, int64_t width);

} // namespace kgen::cpu
