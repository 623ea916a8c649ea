#include "tools/kgen/Supervisor.h"

#include "compiler/support/Subprocess.h"

#include "llvm/Support/ErrorHandling.h"

#include <array>
#include <cstring>
#include <malloc.h>
#include <sys/resource.h>

namespace kgen {
namespace {

/// The compiler recurses over a spec's operations.
constexpr size_t fullStackBytes = size_t{256} << 20;

pthread_t worker;
/// Where the worker's stack ends, if a limit on memory has cut it short.
uintptr_t shortStackEnd = 0;

size_t stackBytes() {
  return std::clamp<size_t>(memoryLimit().value_or(SIZE_MAX) / 16, 1 << 20, fullStackBytes);
}

void onCrash(int signal, siginfo_t *cause, void *) {
  constexpr uintptr_t largestFrame = 1 << 20;
  // A library that does not check an allocation crashes right after it.
  bool allocationFailed = errno == ENOMEM && memoryLimit();
  bool stackRanOut = signal == SIGSEGV && cause->si_code > 0 && shortStackEnd != 0 &&
                     shortStackEnd - reinterpret_cast<uintptr_t>(cause->si_addr) < largestFrame;
  if (allocationFailed || stackRanOut)
    exitOutOfMemory();
  exitOfBug(sigdescr_np(signal));
}

void onEndingSignal(int signal) {
  // Only the worker knows when it is safe to stop. A pool or a driver has threads of its own.
  if (!pthread_equal(pthread_self(), worker))
    pthread_kill(worker, signal);
  else if (signal == SIGXCPU)
    exitAtOnce(ExitStatus::Failure, {"the limit on CPU time (ulimit -t) was reached"});
  else
    exitBySignal(signal);
}

void handleCrashes() {
  // A stack overflow leaves the handler no room on the thread's own stack.
  static std::array<char, 1 << 16> spare;
  stack_t stack{.ss_sp = spare.data(), .ss_flags = 0, .ss_size = spare.size()};
  sigaltstack(&stack, nullptr);
  struct sigaction action{};
  action.sa_flags = SA_ONSTACK | SA_SIGINFO;
  action.sa_sigaction = onCrash;
  for (int signal : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP})
    sigaction(signal, &action, nullptr);
  llvm::install_fatal_error_handler([](void *, const char *reason, bool) { exitOfBug(reason); });
}

void noteShortStack() {
  pthread_attr_t attributes;
  if (stackBytes() == fullStackBytes || pthread_getattr_np(worker, &attributes) != 0)
    return;
  void *end = nullptr;
  size_t size = 0;
  pthread_attr_getstack(&attributes, &end, &size);
  pthread_attr_destroy(&attributes);
  shortStackEnd = reinterpret_cast<uintptr_t>(end);
}

void handleEndingSignals() {
  for (int signal : endingSignals)
    if (std::signal(signal, onEndingSignal) == SIG_IGN) // As under nohup.
      std::signal(signal, SIG_IGN);
  // `ulimit -t` sets the hard limit too, which kills without a word. So stop just short of it.
  rlimit limit{};
  getrlimit(RLIMIT_CPU, &limit);
  rlim_t seconds = limit.rlim_max;
  sigevent event{};
  event.sigev_notify = SIGEV_SIGNAL;
  event.sigev_signo = SIGXCPU;
  timer_t timer;
  if (seconds == 0 || seconds > INT32_MAX || timer_create(chargedClockOf(0), &event, &timer))
    return;
  itimerspec expiry{{}, {static_cast<time_t>(seconds - 1), 850'000'000}};
  timer_settime(timer, TIMER_ABSTIME, &expiry, nullptr);
}

void runOnLargeStack(llvm::function_ref<void()> work) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, stackBytes());
  auto start = [](void *closure) -> void * {
    (*static_cast<decltype(work) *>(closure))();
    return nullptr;
  };
  pthread_t thread;
  errno = 0;
  int error = pthread_create(&thread, &attributes, start, &work);
  if (error != 0 && errno == ENOMEM) // It returns EAGAIN for either shortage.
    exitOutOfMemory();
  if (error != 0)
    exitAtOnce(ExitStatus::Failure, {"cannot start a thread: ", describeShortage(error)});
  pthread_attr_destroy(&attributes);
  pthread_join(thread, nullptr);
}

} // namespace

void exitOutOfMemory() {
  exitAtOnce(ExitStatus::Failure,
             {"out of memory", memoryLimit() ? ", under ulimit -v or -d" : ""});
}

void exitOfBug(const char *what) {
  exitAtOnce(ExitStatus::Bug,
             {what, ". This is a bug in kgen " KGEN_VERSION ": please report it, with the spec"});
}

ExitStatus supervise(llvm::function_ref<ExitStatus()> command) {
  // LLVM is built without exceptions, so bad_alloc would leave its objects half changed.
  std::set_new_handler(exitOutOfMemory);
  llvm::install_bad_alloc_error_handler([](void *, const char *, bool) { exitOutOfMemory(); });
  if (memoryLimit())
    mallopt(M_ARENA_MAX, 1); // Each further one reserves 64 MiB.
  // A limit on file size then fails a write, as a full disk does.
  std::signal(SIGXFSZ, SIG_IGN);
  // If our parent ignored it, the system would discard our children's statuses.
  std::signal(SIGCHLD, SIG_DFL);

  ExitStatus status = ExitStatus::Bug;
  BlockedSignals blocked;
  runOnLargeStack([&] {
    worker = pthread_self();
    handleCrashes();
    noteShortStack();
    handleEndingSignals();
    blocked.restore();
    status = command();
  });
  worker = pthread_self();
  return status;
}

} // namespace kgen
