// The kgen command: runs a subcommand, and turns each kind of failure into its exit status.
#include "compiler/commands/Commands.h"
#include "support/Error.h"

#include "llvm/Support/ErrorHandling.h"
#include "llvm/Support/thread.h"

#include <fmt/format.h>

#include <array>
#include <csignal>
#include <unistd.h>

namespace kgen {
namespace {

enum Status : uint8_t { Success = 0, BadInput = 1, BadUsage = 2, Unavailable = 3, Bug = 70 };

/// The compiler recurses over a spec's operations.
constexpr unsigned stackBytes = 256U << 20;

/// Safe in a signal handler.
[[noreturn]] void die(Status status, std::initializer_list<std::string_view> message) {
  for (std::string_view piece : message)
    std::ignore = ::write(STDERR_FILENO, piece.data(), piece.size());
  ::_exit(status);
}

[[noreturn]] void dieOfBug(const char *what) {
  die(Bug, {"kgen: internal error: ", what,
            ". This is a bug in kgen " KGEN_VERSION ": please report it, with the spec\n"});
}

[[noreturn]] void dieOfExhaustion() { die(BadInput, {"kgen: error: out of memory\n"}); }

void reportCrashes() {
  // A stack overflow leaves the handler no room on the thread's own stack.
  static std::array<char, 1 << 16> spare;
  stack_t stack{.ss_sp = spare.data(), .ss_flags = 0, .ss_size = spare.size()};
  sigaltstack(&stack, nullptr);
  struct sigaction action{};
  action.sa_flags = SA_ONSTACK;
  action.sa_handler = [](int signal) { dieOfBug(sigdescr_np(signal)); };
  for (int signal : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP})
    sigaction(signal, &action, nullptr);
  llvm::install_fatal_error_handler([](void *, const char *reason, bool) { dieOfBug(reason); });
  llvm::install_bad_alloc_error_handler([](void *, const char *, bool) { dieOfExhaustion(); });
}

Status report(Status status, std::string_view prefix, const std::exception &error) {
  std::fflush(stdout);
  fmt::print(stderr, "{}{}\n", prefix, error.what());
  return status;
}

Status run(int argc, char **argv) try {
  runCommandLine(argc, argv, [](Command kgen) {
    addBuildCommand(kgen);
    addRunCommand(kgen);
    addTestCommand(kgen);
    Command golden = kgen.subcommand("golden", "Record and check regression files");
    addGoldenRecordCommand(golden);
    addGoldenCheckCommand(golden);
    addBenchCommand(kgen);
    addExplainCommand(kgen);
    addTuneCommand(kgen);
    addImportCommand(kgen);
    addDevicesCommand(kgen);
  });
  if (std::fflush(stdout) != 0 || std::ferror(stdout))
    throw std::system_error(errno, std::generic_category(), "cannot write the output");
  return Success;
} catch (const SpecError &error) {
  return report(BadInput, "", error);
} catch (const InputError &error) {
  return report(BadInput, "kgen: error: ", error);
} catch (const UsageError &error) {
  return report(BadUsage, "kgen: error: ", error);
} catch (const UnavailableError &error) {
  return report(Unavailable, "kgen: error: ", error);
} catch (const InternalError &error) {
  return report(Bug, "kgen: internal error: ", error);
} catch (const std::system_error &error) {
  return report(BadInput, "kgen: error: ", error);
} catch (const std::bad_alloc &) {
  dieOfExhaustion();
} catch (const std::exception &error) {
  dieOfBug(error.what());
}

} // namespace
} // namespace kgen

int main(int argc, char **argv) {
  // A limit on file size then fails a write, as a full disk does, and the files are tidied up.
  // A child process has no files to tidy, and its signal tells the parent what happened.
  std::signal(SIGXFSZ, SIG_IGN);
  pthread_atfork(nullptr, nullptr, [] { std::signal(SIGXFSZ, SIG_DFL); });
  int status = 0;
  sigset_t all;
  sigset_t original;
  sigfillset(&all);
  // Only the worker takes signals, so that it can put them off while it replaces files.
  pthread_sigmask(SIG_BLOCK, &all, &original);
  llvm::thread(std::optional(kgen::stackBytes), [&] {
    pthread_sigmask(SIG_SETMASK, &original, nullptr);
    kgen::reportCrashes();
    status = kgen::run(argc, argv);
  }).join();
  return status;
}
