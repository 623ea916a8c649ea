#include "codegen/ChildProcess.h"

#include "support/Error.h"

#include "llvm/Support/Errno.h"
#include "llvm/Support/Threading.h"

#include <csignal>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

namespace kgen {
namespace {

constexpr int cannotWrite = 2;

[[noreturn]] void runChild(int output, llvm::function_ref<std::string()> work) {
  std::string text;
  int status = 0;
  try {
    text = work();
  } catch (const std::exception &error) {
    text = error.what();
    status = 1;
  }
  llvm::raw_fd_ostream stream(output, false, true);
  stream << text;
  _exit(stream.has_error() ? cannotWrite : status);
}

} // namespace

ChildProcesses::~ChildProcesses() {
  for (Child child : running) {
    kill(child.process, SIGKILL);
    waitpid(child.process, nullptr, 0);
    close(child.output);
  }
}

void ChildProcesses::start(llvm::function_ref<std::string()> work) {
  if (running.size() > llvm::hardware_concurrency().compute_thread_count())
    collectOldest();
  int output = memfd_create("kgen", MFD_CLOEXEC);
  pid_t process = output < 0 ? -1 : fork();
  if (process == 0)
    runChild(output, work);
  if (process < 0) {
    std::string cause = std::generic_category().message(errno);
    close(output);
    throw InputError("cannot start a process to generate code: " + cause);
  }
  running.push_back({process, output});
}

void ChildProcesses::collectOldest() {
  Child child = running.front();
  running.erase(running.begin());
  int status = 0;
  llvm::sys::RetryAfterSignal(-1, waitpid, child.process, &status, 0);
  lseek(child.output, 0, SEEK_SET);
  llvm::SmallString<0> text;
  llvm::Error unread = llvm::sys::fs::readNativeFileToEOF(child.output, text);
  close(child.output);
  if (unread)
    bug("cannot read generated code: " + llvm::toString(std::move(unread)));
  if (WIFEXITED(status) && WEXITSTATUS(status) == 1 && !text.empty())
    throw InternalError(text.str().str());
  if (WIFSIGNALED(status) ? WTERMSIG(status) == SIGKILL || WTERMSIG(status) == SIGXFSZ
                          : WEXITSTATUS(status) == cannotWrite)
    throw InputError("code generation was stopped: the system ran out of memory or space");
  expect(status == 0, "the code generator crashed");
  results.push_back(text.str().str());
}

std::vector<std::string> ChildProcesses::finish() {
  while (!running.empty())
    collectOldest();
  return std::move(results);
}

} // namespace kgen
