// What the commands' JSON output has in common.
#pragma once

#include "compiler/Artifact.h"

#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/JSON.h"

#include <fmt/format.h>

namespace kgen {

inline void printJson(const llvm::json::Value &value) {
  fmt::print("{}\n", llvm::formatv("{0:2}", value).str());
}

inline llvm::json::Object parametersOf(const CompiledKernel &kernel) {
  llvm::json::Object parameters;
  for (const auto &[name, value] : kernel.parameters)
    parameters[name] = value;
  return parameters;
}

} // namespace kgen
