// Quick forms of the commonest instructions. Each gives the bits that `compute` would.
#pragma once

#include "runtime/sim/xe2/Registers.h"

namespace kgen::sim::xe2 {

/// Null if the instruction has none.
Shortcut shortcutFor(const Instruction &instruction);

/// A shortcut may be taken only while the control register has this rounding and these denormals.
inline bool allowsShortcuts(uint32_t control) { return (control & 0x4f1) == 0x4c0; }

} // namespace kgen::sim::xe2
