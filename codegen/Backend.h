// What a target supplies: hardware facts, and a way from lane functions to code.
#pragma once

#include "compiler/Compile.h"
#include "dialects/plan/Transforms/Machine.h"

#include "mlir/IR/BuiltinOps.h"

namespace kgen {

enum class CodeForm : uint8_t { Final, LlvmText };

struct Backend {
  std::string variant;
  plan::Machine machine;
  /// Consumes the module. It runs in a process of its own.
  std::function<std::string(mlir::ModuleOp, CodeForm)> generate;
};

// Best first. A kernel with a contraction may get a variant for the matrix units too.
std::vector<Backend> xpuBackends(bool contracts);
std::vector<Backend> cudaBackends();
std::vector<Backend> cpuBackends(int64_t contractedOutputs, CpuArchitecture architecture);
std::vector<Backend> refBackends();

} // namespace kgen
