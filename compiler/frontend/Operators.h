// The rules of the language's operators and conversions.
#pragma once

#include "compiler/frontend/Emitter.h"
#include "compiler/frontend/Syntax.h"

namespace kgen::frontend {

/// Fails unless `x` is a float or an integer. `user` is an operator's symbol or a function's name.
Operand asNumber(const Operand &x, std::string_view user);
Operand toFloat(Emitter &emitter, const Operand &x, std::string_view user);
/// The operands, each promoted to the greatest of their kinds.
llvm::SmallVector<Operand, 3> unify(Emitter &emitter, llvm::ArrayRef<Operand> operands);

Operand applyOperator(Emitter &emitter, const Term::Operator &op, llvm::ArrayRef<Operand> operands);
Operand applyMatmul(Emitter &emitter, const Operand &lhs, const Operand &rhs);
/// The value that `x` has once converted to that type.
Operand convert(Emitter &emitter, const Operand &x, row::Storage type);

} // namespace kgen::frontend
