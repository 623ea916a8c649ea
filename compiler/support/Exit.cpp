#include "compiler/support/Exit.h"

#include <atomic>
#include <unistd.h>

namespace kgen {
namespace {

std::atomic<OnSuddenExit *> latest;
int toParent = -1;

void tidyUp() {
  if (toParent < 0)
    OnSuddenExit::runAll();
}

void writeTo(int descriptor, std::initializer_list<std::string_view> pieces) {
  for (std::string_view piece : pieces)
    std::ignore = ::write(descriptor, piece.data(), piece.size());
}

} // namespace

BlockedSignals::BlockedSignals() {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &before);
}

void BlockedSignals::restore() const { pthread_sigmask(SIG_SETMASK, &before, nullptr); }

OnSuddenExit::OnSuddenExit(std::function<void()> tidy) : tidy(std::move(tidy)), earlier(latest) {
  latest = this;
}

OnSuddenExit::~OnSuddenExit() {
  BlockedSignals blocked;
  if (latest == this)
    latest = earlier;
  for (OnSuddenExit *later = latest; later; later = later->earlier)
    if (later->earlier == this)
      later->earlier = earlier;
}

void OnSuddenExit::runAll() {
  for (OnSuddenExit *next = latest.exchange(nullptr); next; next = next->earlier)
    next->tidy();
}

void exitAtOnce(ExitStatus status, std::initializer_list<std::string_view> message) {
  {
    BlockedSignals blocked;
    tidyUp();
  }
  if (toParent >= 0) {
    writeTo(toParent, message);
  } else {
    writeTo(STDERR_FILENO,
            {status == ExitStatus::Bug ? "kgen: internal error: " : "kgen: error: "});
    writeTo(STDERR_FILENO, message);
    writeTo(STDERR_FILENO, {"\n"});
  }
  ::_exit(static_cast<int>(status));
}

void exitBySignal(int signal) {
  BlockedSignals blocked;
  tidyUp();
  std::signal(signal, SIG_DFL);
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, signal);
  pthread_sigmask(SIG_UNBLOCK, &only, nullptr);
  std::raise(signal);
  ::_exit(128 + signal); // A container's first process is deaf to its own signals.
}

void leaveExitToParent(int descriptor) { toParent = descriptor; }

} // namespace kgen
