// LLVM's SPIR-V back end is right only once in a process, so code is generated in forked children.
// That also runs the variants side by side, and turns a crash in LLVM into an error.
#pragma once

#include "llvm/ADT/STLFunctionalExtras.h"

#include <string>
#include <sys/types.h>
#include <vector>

namespace kgen {

class ChildProcesses {
public:
  ChildProcesses() = default;
  ChildProcesses(const ChildProcesses &) = delete;
  ChildProcesses &operator=(const ChildProcesses &) = delete;
  ~ChildProcesses();

  /// Waits first if every core already has a child.
  void start(llvm::function_ref<std::string()> work);

  /// What each child returned, in order. Throws if one failed.
  std::vector<std::string> finish();

private:
  struct Child {
    pid_t process;
    int output;
  };
  void collectOldest();

  std::vector<Child> running;
  std::vector<std::string> results;
};

} // namespace kgen
