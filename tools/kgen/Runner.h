// Runs a kernel on what `-t` names: a target, or the interpreter.
#pragma once

#include "tools/kgen/Session.h"

namespace kgen {

class Runner {
public:
  /// Throws an UnavailableError if the target cannot run here.
  Runner(const Session &session, const Instance &instance, const std::string &target,
         const MachineOptions &machine);
  Runner(const Runner &) = delete;

  /// Each `out` and `inout`.
  TensorMap run(const KernelInputs &inputs);
  /// Empty for the interpreter.
  std::string variant() const { return executor ? executor->variant().name : ""; }

private:
  row::KernelOp kernel;
  CompiledKernel compiled;
  std::optional<Executor> executor;
};

} // namespace kgen
