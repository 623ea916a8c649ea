// LLVM's SPIR-V back end is right only once in a process, so code is generated in forked children.
// That also runs the variants side by side, and turns a crash in LLVM into an error.
#pragma once

#include "compiler/support/Subprocess.h"

#include <list>
#include <string>
#include <vector>

namespace kgen {

class ChildProcesses {
public:
  /// Waits first if every core already has a child, or if the system allows no more.
  void start(llvm::function_ref<std::string()> work);

  /// What each child returned, in order. Throws if one failed.
  std::vector<std::string> finish();

private:
  struct Child {
    explicit Child(llvm::function_ref<std::string()> work);

    /// A file in memory, for the result or the error.
    struct Output {
      Output();
      Output(const Output &) = delete;
      ~Output();

      int descriptor;
    } output;
    Subprocess process;
  };
  void collectOldest();

  std::list<Child> running;
  std::vector<std::string> results;
};

} // namespace kgen
