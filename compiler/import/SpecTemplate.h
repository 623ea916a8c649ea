// A template is a valid spec. Filling it changes its parameters' defaults and its comments.
#pragma once

#include "compiler/import/Mapping.h"

#include "llvm/ADT/STLFunctionalExtras.h"

#include <set>

namespace kgen::import {

struct SpecParts {
  std::set<std::string> imports;
  std::string body;
};

/// Takes the `import` lines out of a spec with LF line ends.
SpecParts splitImports(llvm::StringRef spec);

/// Gives each kernel parameter for which `valueOf` is not null that default.
std::string setDefaults(llvm::StringRef spec,
                        llvm::function_ref<const Scalar *(const std::string &)> valueOf);

/// Replaces each ${name}.
std::string expandNames(llvm::StringRef text,
                        llvm::function_ref<std::string(const std::string &)> textOf);

} // namespace kgen::import
