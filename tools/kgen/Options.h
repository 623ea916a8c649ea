// The options that several subcommands share.
#pragma once

#include "compiler/Artifact.h"
#include "tools/execute/Executor.h"
#include "tools/execute/Instance.h"
#include "tools/kgen/CommandLine.h"

namespace kgen {

/// The name under which `-t` takes the interpreter.
inline constexpr std::string_view interpreterName = "f64";
inline constexpr int64_t mostTokens = int64_t{1} << 31;

/// Nothing for the interpreter, or any other name that is not a target's.
std::optional<Target> targetNamed(std::string_view name);
std::vector<std::string> targetNames();
std::vector<std::string> targetAndInterpreterNames();
/// Each named target once, in the enumeration's order. No names means every target.
std::vector<Target> targetsNamed(const std::vector<std::string> &names);

/// Counts and FIRST..LAST ranges, in their order. Throws a UsageError for anything else.
std::vector<int64_t> parseTokenCounts(const std::vector<std::string> &items);

struct SpecOptions {
  std::vector<std::string> paths;
  std::vector<std::string> kernels;
  std::vector<std::string> defines;
  std::vector<std::string> includeFolders;
  bool marksValues = false; ///< As in LoadOptions.

  /// Declares -k, -D and -I.
  void declareSelection(Command command);
  /// The same, and the positional specs.
  void declare(Command command);
};

/// The sizes at which to run kernels that have ranges.
struct SizeOptions {
  std::vector<std::string> sizes;

  void declare(Command command);
  /// Throws a UsageError unless each is NAME=NUMBER.
  RangeValues values() const;
};

/// What overrides the compiler's own choices.
struct ScheduleOptions {
  std::vector<std::string> tuningFiles;
  std::string schedule;
  std::string variant;
  std::optional<int64_t> narrowLimit;

  void declare(Command command);
};

/// Declares --simulate.
void declareSimulator(Command command, Simulator &simulator);

struct MachineOptions {
  Simulator simulator = Simulator::None;
  int64_t threads = 1;

  void declare(Command command);
  /// Throws an UnavailableError if the target cannot run here.
  TargetDevice open(Target target) const;
};

/// The device's name, with a warning if it is simulated, and if its times are estimates.
std::string describe(const TargetDevice &device);

} // namespace kgen
