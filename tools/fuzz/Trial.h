// Tries one spec on one target: against the interpreter, and against itself in every plan and
// layout.
#pragma once

#include "compiler/frontend/Frontend.h"
#include "tools/execute/Executor.h"
#include "tools/execute/Instance.h"
#include "tools/fuzz/Generator.h"

namespace kgen::fuzz {

/// One case of a spec's first kernel, with the inputs that its settings ask for.
struct Case {
  Case(mlir::MLIRContext &context, const std::string &text);

  /// With `omits`, they lack some of the optional tensors.
  KernelInputs inputsFor(const Instance &at, int64_t tokens, bool omits) const;

  Settings settings;
  Spec spec;
  Instance instance;
};

enum class Outcome : uint8_t {
  Passed,
  Unavailable,
  Refused,
  Wrong,
  Inconsistent,
  Crashed,
  TimedOut
};

struct Result {
  Outcome outcome = Outcome::Passed;
  std::string details = {};
  /// Some token passed only as being beyond f32's range or precision.
  bool wasLenient = false;
};

struct TrialOptions {
  DeviceOptions device;
  unsigned seconds = 120;
};

/// Works in a child process, so a crash or a hang is a result like any other.
Result tryOn(Target target, mlir::MLIRContext &context, const std::string &text,
             const TrialOptions &options);

} // namespace kgen::fuzz
