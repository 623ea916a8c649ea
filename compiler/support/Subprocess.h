// A forked child that cannot outlive the thread that started it, however that ends.
#pragma once

#include "compiler/support/Exit.h"

#include "llvm/ADT/STLFunctionalExtras.h"

#include <optional>
#include <string>
#include <sys/types.h>

namespace kgen {

/// How a child ended.
struct Ending {
  int exitCode = 0; ///< Or -1, if a signal ended it.
  int signal = 0;
  double processorSeconds = 0;

  bool succeeded() const { return exitCode == 0; }
  /// Such as "reached the limit on CPU time", if a limit or a signal from outside ended it.
  std::optional<std::string> interruption() const;
};

/// The clock by which Linux enforces `ulimit -t`, for a process or with 0 for this one. It samples
/// at each tick, so on a busy core it runs well ahead of the time that was really used.
clockid_t chargedClockOf(pid_t process);

class Subprocess {
public:
  enum class Kind : uint8_t {
    /// Starts no process itself. It shares our process group, so that Ctrl-Z stops it too.
    Lone,
    /// Leads a process group, all of which ends with it.
    Leader,
    /// Runs its body only when it is ended or its parent is gone, and is waited for.
    Janitor,
  };

  /// Throws std::system_error if there can be no more processes. `body` gives the exit code.
  Subprocess(Kind kind, llvm::function_ref<int()> body);
  /// Ends the child, if it still runs.
  ~Subprocess() { end(); }

  Ending wait();

private:
  Ending end();

  Kind kind;
  pid_t process = 0;
  OnSuddenExit onSuddenExit{[this] { end(); }};
};

/// The bytes that `ulimit -v` and `-d` allow each process, if either is set.
std::optional<uint64_t> memoryLimit();

/// An errno's text, with the `ulimit` option that may be behind it.
std::string describeShortage(int error);

} // namespace kgen
