// One call of an op.
#pragma once

#include "python/native/Signature.h"

namespace kgen::ops {

/// Takes the arguments from the stack, and leaves the results there.
void call(const Signature &signature, Slot *stack);

} // namespace kgen::ops
