#include "compiler/support/Subprocess.h"

#include "llvm/Support/Errno.h"

#include <fmt/format.h>

#include <cstring>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

namespace kgen {
namespace {

using Kind = Subprocess::Kind;

int signalThatEnds(Kind kind) { return kind == Kind::Janitor ? SIGTERM : SIGKILL; }

void awaitSignal(int signal) {
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, signal);
  sigwait(&only, &signal);
}

/// The parent learns of a limit or an interruption from the signal that ended its child.
void takeDefaultActions() {
  for (int signal : endingSignals)
    if (std::signal(signal, SIG_DFL) == SIG_IGN)
      std::signal(signal, SIG_IGN);
  std::signal(SIGXFSZ, SIG_DFL);
  std::signal(SIGPIPE, SIG_DFL);
}

[[noreturn]] void runChild(Kind kind, pid_t parent, const BlockedSignals &blocked,
                           llvm::function_ref<int()> body) noexcept {
  leaveExitToParent(STDERR_FILENO);
  if (kind != Kind::Lone)
    setpgid(0, 0);
  prctl(PR_SET_PDEATHSIG, signalThatEnds(kind));
  if (getppid() != parent)
    kill(getpid(), signalThatEnds(kind));
  if (kind == Kind::Janitor) {
    awaitSignal(signalThatEnds(kind));
  } else {
    takeDefaultActions();
    blocked.restore();
  }
  _exit(body());
}

double secondsOf(timeval time) { return time.tv_sec + time.tv_usec / 1e6; }

} // namespace

// glibc makes ids only for the exact clock. This is the kernel's form for CPUCLOCK_PROF.
clockid_t chargedClockOf(pid_t process) { return ~process * 8; }

std::optional<std::string> Ending::interruption() const {
  // At the hard limit the signal is SIGKILL, and only the time shows why. That is counted in ticks.
  constexpr double countingError = 0.1;
  rlimit limit{};
  getrlimit(RLIMIT_CPU, &limit);
  if (succeeded())
    return std::nullopt;
  if (signal == SIGXCPU || processorSeconds + countingError >= static_cast<double>(limit.rlim_cur))
    return "reached the limit on CPU time (ulimit -t)";
  if (signal == SIGXFSZ)
    return "ran out of space at the limit on file size (ulimit -f)";
  if (signal == SIGKILL)
    return "was killed by SIGKILL, from another process or from a system short of memory";
  if (signal == SIGPIPE || llvm::is_contained(endingSignals, signal))
    return fmt::format("was stopped by SIG{}", sigabbrev_np(signal));
  return std::nullopt;
}

Subprocess::Subprocess(Kind kind, llvm::function_ref<int()> body) : kind(kind) {
  // The group's orphans then become ours, and we can wait until all of them are gone.
  if (kind == Kind::Leader)
    prctl(PR_SET_CHILD_SUBREAPER, 1);
  pid_t parent = getpid();
  BlockedSignals blocked;
  pid_t child = fork();
  if (child < 0)
    throw std::system_error(errno, std::generic_category());
  if (child == 0)
    runChild(kind, parent, blocked, body);
  process = child;
  if (kind != Kind::Lone)
    setpgid(child, child); // The child may not have got that far.
}

Ending Subprocess::wait() {
  // The child stays a zombie, so that its id is no other's when `end` signals it.
  siginfo_t ignored;
  llvm::sys::RetryAfterSignal(-1, waitid, P_PID, process, &ignored, WEXITED | WNOWAIT);
  return end();
}

Ending Subprocess::end() {
  BlockedSignals blocked;
  pid_t child = std::exchange(process, 0);
  if (child == 0)
    return {-1};
  kill(kind == Kind::Leader ? -child : child, signalThatEnds(kind));
  kill(child, SIGCONT);
  timespec charged{};
  clock_gettime(chargedClockOf(child), &charged);
  int status = 0;
  rusage usage{};
  if (wait4(child, &status, 0, &usage) != child)
    return {-1};
  while (kind == Kind::Leader && waitpid(-child, nullptr, 0) > 0)
    continue;
  // Only the usage includes the child's own children.
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, WIFSIGNALED(status) ? WTERMSIG(status) : 0,
          std::max(secondsOf(usage.ru_utime) + secondsOf(usage.ru_stime),
                   charged.tv_sec + charged.tv_nsec / 1e9)};
}

std::optional<uint64_t> memoryLimit() {
  rlimit space{}, data{};
  getrlimit(RLIMIT_AS, &space);
  getrlimit(RLIMIT_DATA, &data);
  rlim_t least = std::min(space.rlim_cur, data.rlim_cur);
  return least == RLIM_INFINITY ? std::nullopt : std::optional(least);
}

std::string describeShortage(int error) {
  return std::generic_category().message(error) +
         (error == EAGAIN   ? ", as at the limit on processes (ulimit -u)"
          : error == EMFILE ? " (ulimit -n)"
                            : "");
}

} // namespace kgen
