// The language's built-in functions.
#pragma once

#include "compiler/frontend/Emitter.h"
#include "compiler/frontend/Syntax.h"

namespace kgen::frontend {

/// One call. `arguments` holds the named ones in order, with None for those left out.
struct BuiltinCall {
  Emitter &emitter;
  std::string_view name;
  llvm::SmallVector<Operand, 3> arguments;
  llvm::ArrayRef<Operand> rest; ///< What a `...` took.

  const Operand &operator[](size_t index) const { return arguments[index]; }
};

struct Builtin {
  std::string_view name;
  /// As in "x, axis=, keepdims=": '=' marks an optional one, and "..." takes any number.
  std::string_view signature;
  Operand (*emit)(const BuiltinCall &);
  /// Set for each function that is newer than the first specs, which may have a def of its name.
  bool mayBeRedefined = false;
};

const Builtin *findBuiltin(std::string_view name);
std::vector<llvm::StringRef> builtinNames();

Operand callBuiltin(Emitter &emitter, const Builtin &builtin, const Term::Call &call,
                    llvm::ArrayRef<Operand> arguments);

llvm::ArrayRef<Builtin> elementwiseBuiltins();
/// Reductions, selections and shapes.
llvm::ArrayRef<Builtin> axisBuiltins();
/// What looks at other tokens.
llvm::ArrayRef<Builtin> acrossBuiltins();

/// For a call whose axis is T.
Operand reduceAcrossTokens(const BuiltinCall &call, row::Combiner combiner);
Operand cumsumAcrossTokens(const BuiltinCall &call);

/// At least 1.
Size positiveSize(Emitter &emitter, const Operand &count, std::string_view what);

} // namespace kgen::frontend
