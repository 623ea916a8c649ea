// A temporary folder in which other programs run. Neither the folder, those programs nor their own
// children outlast kgen, even if it is killed.
#pragma once

#include "compiler/support/Error.h"
#include "compiler/support/Subprocess.h"

#include "llvm/ADT/ArrayRef.h"

#include <atomic>
#include <filesystem>
#include <memory>

namespace kgen {

class Workbench {
public:
  struct Result {
    bool succeeded;
    std::string output; ///< All that the program printed, or why it did not start.
  };

  struct NoFolder : InputError {
    using InputError::InputError;
  };

  /// Throws NoFolder, or an InputError if there can be no more processes.
  Workbench();

  std::string path(const std::string &name = "") const { return folder / name; }

  /// `command` starts with the program's path. `variables` are NAME=VALUE. Throws an InputError if
  /// a limit of the system or a signal stopped the program.
  Result run(llvm::ArrayRef<std::string> command, std::vector<std::string> variables = {}) const;

private:
  std::filesystem::path folder;
  /// The running program's process group, or 0, in memory that the children share.
  std::shared_ptr<std::atomic<pid_t>> group;
  std::optional<Subprocess> janitor;
};

} // namespace kgen
