#include "compiler/support/Workbench.h"

#include "compiler/support/Files.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

#include <fmt/format.h>

#include <cstring>
#include <fcntl.h>
#include <sys/mman.h>
#include <thread>
#include <unistd.h>

namespace kgen {
namespace fs = std::filesystem;
namespace {

constexpr int cannotStart = 127;

std::shared_ptr<std::atomic<pid_t>> sharedWithChildren() {
  constexpr size_t size = sizeof(std::atomic<pid_t>);
  void *memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED)
    throw std::bad_alloc();
  return {new (memory) std::atomic<pid_t>(0), [](void *mapped) { munmap(mapped, size); }};
}

int clearAway(const fs::path &folder, pid_t group) {
  constexpr int attempts = 50;
  closefrom(STDERR_FILENO + 1); // Walking the folder takes descriptors, and kgen may have had none.
  if (group != 0)
    kill(-group, SIGKILL);
  std::error_code cause;
  // A program that is still dying may add a file.
  for (int attempt = 0; attempt < attempts && (fs::remove_all(folder, cause), cause); ++attempt)
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  return 0;
}

int becomeProgram(std::vector<std::string> &command, std::vector<std::string> &variables,
                  const std::string &log) {
  closefrom(STDIN_FILENO);
  // Each takes the lowest free descriptor.
  if (open("/dev/null", O_RDONLY) < 0 || creat(log.c_str(), 0600) < 0 || dup(STDOUT_FILENO) < 0)
    return cannotStart;
  for (std::string &variable : variables)
    putenv(variable.data());
  std::vector<char *> words;
  words.reserve(command.size() + 1);
  for (std::string &word : command)
    words.push_back(word.data());
  words.push_back(nullptr);
  execv(words.front(), words.data());
  dprintf(STDERR_FILENO, "it cannot be run: %s", std::strerror(errno));
  return cannotStart;
}

/// A compiler has one exit code for a wrong source and for a full disk. Only its words differ.
bool tellsOfShortage(llvm::StringRef output) {
  auto says = [&](const char *words) { return output.contains_insensitive(words); };
  return llvm::any_of(std::array{ENOMEM, ENOSPC, EDQUOT, EFBIG, EMFILE, ENFILE, EAGAIN},
                      [&](int error) { return says(std::strerror(error)); }) ||
         llvm::any_of(std::array{SIGXCPU, SIGXFSZ, SIGKILL},
                      [&](int signal) { return says(sigdescr_np(signal)); }) ||
         llvm::any_of(std::array{"out of memory", "memory exhausted", "bad_alloc", "failed to map"},
                      says);
}

} // namespace

Workbench::Workbench() : group(sharedWithChildren()) {
  llvm::SmallString<128> parent, made;
  llvm::sys::path::system_temp_directory(/*erasedOnReboot=*/true, parent);
  BlockedSignals blocked;
  if (std::error_code cause = llvm::sys::fs::createUniqueDirectory(
          fs::absolute(parent.c_str()).string() + "/kgen", made))
    throw NoFolder(fmt::format("cannot create a temporary folder in '{}': {}. Set TMPDIR",
                               parent.c_str(), cause.message()));
  folder = made.c_str();
  try {
    janitor.emplace(Subprocess::Kind::Janitor, [&] { return clearAway(folder, *group); });
  } catch (const std::system_error &error) {
    rmdir(folder.c_str());
    throw InputError("cannot start a process: " + describeShortage(error.code().value()));
  }
}

Workbench::Result Workbench::run(llvm::ArrayRef<std::string> command,
                                 std::vector<std::string> variables) const {
  constexpr size_t mostQuoted = 400;
  std::string log = path("log");
  std::vector<std::string> words = command;
  variables.insert(variables.end(), {"TMPDIR=" + folder.string(), "LC_ALL=C"});
  writeFile(log, "");
  Ending ending;
  try {
    OnSuddenExit forget([&] { *group = 0; });
    Subprocess program(Subprocess::Kind::Leader, [&] {
      *group = getpid();
      return becomeProgram(words, variables, log);
    });
    ending = program.wait();
    *group = 0;
  } catch (const std::system_error &error) {
    throw InputError(fmt::format("cannot start {}: {}", command.front(),
                                 describeShortage(error.code().value())));
  }
  if (std::optional<std::string> cause = ending.interruption())
    throw InputError(fmt::format("{} {}", command.front(), *cause));
  std::string output = readFile(log);
  if (!ending.succeeded() && tellsOfShortage(output))
    throw InputError(fmt::format("{} was stopped by a limit of the system: {}", command.front(),
                                 llvm::StringRef(output).trim().take_back(mostQuoted).str()));
  if (ending.signal != 0)
    output.insert(0, fmt::format("{}. ", sigdescr_np(ending.signal)));
  if (!ending.succeeded() && memoryLimit()) // Few programs say that they ran out.
    output.insert(0, "It ran under a limit on memory (ulimit -v or -d). ");
  return {ending.succeeded(), output};
}

} // namespace kgen
