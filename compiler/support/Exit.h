// Ending the process where no stack can be unwound: in a signal handler, or out of memory.
#pragma once

#include <csignal>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <string_view>

namespace kgen {

enum class ExitStatus : uint8_t {
  Success = 0,
  Failure = 1,
  BadUsage = 2,
  Unavailable = 3,
  Bug = 70
};

/// Those that ask a process to end, and that it can catch.
inline constexpr int endingSignals[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM,
                                        SIGALRM, SIGUSR1, SIGUSR2, SIGXCPU};

/// Puts off this thread's signals for as long as it lives.
class BlockedSignals {
public:
  BlockedSignals();
  BlockedSignals(const BlockedSignals &) = delete;
  ~BlockedSignals() { restore(); }

  void restore() const;

private:
  sigset_t before;
};

/// Stands in for a destructor: `tidy` runs if `exitAtOnce` or `exitBySignal` is called while this
/// lives, the latest first. It must be safe in a signal handler. All belong to one thread.
class OnSuddenExit {
public:
  explicit OnSuddenExit(std::function<void()> tidy);
  OnSuddenExit(const OnSuddenExit &) = delete;
  ~OnSuddenExit();

  static void runAll();

private:
  std::function<void()> tidy;
  OnSuddenExit *earlier;
};

/// These tidy up first.
[[noreturn]] void exitAtOnce(ExitStatus status, std::initializer_list<std::string_view> message);
[[noreturn]] void exitBySignal(int signal);

/// For a forked child: it leaves its parent's things alone, and `exitAtOnce` writes the bare
/// message to `descriptor`, for the parent to report.
void leaveExitToParent(int descriptor);

} // namespace kgen
