#include "compiler/ChildProcess.h"

#include "compiler/support/Error.h"

#include "llvm/Support/Threading.h"

#include <sys/mman.h>
#include <unistd.h>

namespace kgen {
namespace {

int generate(int output, llvm::function_ref<std::string()> work) {
  leaveExitToParent(output);
  try {
    std::string code = work();
    llvm::raw_fd_ostream stream(output, /*shouldClose=*/false, /*unbuffered=*/true);
    stream << code;
    if (!stream.has_error())
      return 0;
    std::ignore = ftruncate(output, 0);
    lseek(output, 0, SEEK_SET);
    exitAtOnce(ExitStatus::Failure, {"cannot keep the generated code: ", stream.error().message()});
  } catch (const InputError &error) {
    exitAtOnce(ExitStatus::Failure, {error.what()});
  } catch (const std::bad_alloc &) {
    exitAtOnce(ExitStatus::Failure, {"out of memory"});
  } catch (const std::exception &error) {
    exitAtOnce(ExitStatus::Bug, {error.what()});
  }
}

} // namespace

ChildProcesses::Child::Output::Output() : descriptor(memfd_create("kgen", MFD_CLOEXEC)) {
  if (descriptor < 0)
    throw std::system_error(errno, std::generic_category());
}

ChildProcesses::Child::Output::~Output() { close(descriptor); }

ChildProcesses::Child::Child(llvm::function_ref<std::string()> work)
    : process(Subprocess::Kind::Lone, [&] { return generate(output.descriptor, work); }) {}

void ChildProcesses::start(llvm::function_ref<std::string()> work) {
  if (running.size() > llvm::hardware_concurrency().compute_thread_count())
    collectOldest();
  for (;; collectOldest()) {
    try {
      running.emplace_back(work);
      return;
    } catch (const std::system_error &error) {
      if (running.empty())
        throw InputError("cannot start a process to generate code: " +
                         describeShortage(error.code().value()));
    }
  }
}

void ChildProcesses::collectOldest() {
  Ending ending = running.front().process.wait();
  int output = running.front().output.descriptor;
  lseek(output, 0, SEEK_SET);
  llvm::SmallString<0> buffer;
  if (llvm::Error unread = llvm::sys::fs::readNativeFileToEOF(output, buffer))
    bug("cannot read generated code: " + llvm::toString(std::move(unread)));
  running.pop_front();
  std::string text(buffer);
  if (ending.succeeded())
    return results.push_back(std::move(text));
  if (ending.exitCode == static_cast<int>(ExitStatus::Failure) && !text.empty())
    throw InputError(text);
  if (ending.exitCode == static_cast<int>(ExitStatus::Bug))
    throw InternalError("while generating code: " + text);
  if (std::optional<std::string> cause = ending.interruption())
    throw InputError("the code generator " + *cause);
  bug("the code generator crashed");
}

std::vector<std::string> ChildProcesses::finish() {
  while (!running.empty())
    collectOldest();
  return std::move(results);
}

} // namespace kgen
