// What `kgen bench` and `kgen tune` time kernels on.
#pragma once

#include "tools/execute/Executor.h"
#include "tools/kgen/CommandLine.h"
#include "tools/kgen/Options.h"

namespace kgen {

struct TimingOptions {
  std::vector<std::string> tokens;
  int64_t milliseconds;
  SizeOptions sizing = {};

  void declare(Command command);
  /// Throws a UsageError unless each is at least 1.
  std::vector<int64_t> counts() const;
  double seconds() const { return milliseconds / 1e3; }
};

inline const char *timeHeading(const TargetDevice &device) {
  return device.info().estimatesTimes ? "estimate (us)" : "time (us)";
}

/// Random inputs for calls of several lengths, in the memory of the longest.
class TimingInputs {
public:
  TimingInputs(const Instance &instance, llvm::ArrayRef<int64_t> counts);
  KernelInputs of(int64_t tokens) const;

private:
  row::KernelOp kernel;
  KernelInputs longest;
};

} // namespace kgen
