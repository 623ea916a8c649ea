// Gives a kernel's parameters the values of one case.
#pragma once

#include "compiler/frontend/SymbolicEvaluator.h"

namespace kgen::frontend {

/// The `-D` values, by name.
using Overrides = llvm::StringMap<Choices>;

const Choices &choicesOf(const Parameter &parameter, const Overrides &overrides);

/// What a case takes of one parameter's choices.
struct Setting {
  size_t item = 0;
  /// These narrow a range.
  int64_t multiple = 1;
  int64_t most = INT64_MAX;
  std::string whyMultiple = {};
};

/// A parameter with a list or a range, in one case.
struct OpenParameter {
  size_t number; ///< Among all of the kernel's.
  kgen_parameter_kind kind;
  int64_t least, most;
  std::string built;
};

struct BoundParameters {

  mlir::DictionaryAttr spellings;
  std::vector<OpenParameter> open;
};

/// `declare` puts each in `scope`, for the later ones to see.
BoundParameters bindParameters(Emitter &emitter, SymbolicEvaluator &evaluator, const Scope &scope,
                               const Kernel &kernel, const Overrides &overrides,
                               llvm::ArrayRef<Setting> settings,
                               llvm::function_ref<void(Name, const Operand &)> declare);

} // namespace kgen::frontend
