// Statements that write a part of an `inout`: some places of a table, or a slice of a row.
#pragma once

#include "compiler/frontend/SymbolicEvaluator.h"

namespace kgen::frontend {

/// `value` is already of the tensor's kind.
void storePart(Emitter &emitter, Binding &target, llvm::ArrayRef<Selector> selectors,
               const Operand &value);

} // namespace kgen::frontend
