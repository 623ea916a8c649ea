// What a target supplies: hardware facts, and a way from lane functions to code.
#pragma once

#include "codegen/Compile.h"
#include "dialects/plan/Transforms/Machine.h"

#include "mlir/IR/BuiltinOps.h"

namespace kgen {

/// What a kernel has that makes a further variant worth building.
struct KernelFeatures {
  bool contracts = false;
  bool roundsToF8 = false;
};

enum class CodeForm : uint8_t { Final, LlvmText };

struct Backend {
  std::string variant;
  plan::Machine machine;
  bool overlapsLaunches = false;
  /// Consumes the module. It runs in a process of its own.
  std::function<std::string(mlir::ModuleOp, CodeForm)> generate;
};

// Best first.
std::vector<Backend> xpuBackends(KernelFeatures features);
std::vector<Backend> cudaBackends(KernelFeatures features);
std::vector<Backend> cpuBackends(CpuArchitecture architecture);
std::vector<Backend> refBackends();

} // namespace kgen
