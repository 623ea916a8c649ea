// Gives crashes, signals and the system's limits the exit status and the message that
// docs/commands.md promises.
#pragma once

#include "compiler/support/Exit.h"

#include "llvm/ADT/STLFunctionalExtras.h"

namespace kgen {

/// Runs `command` on a thread with a large stack. Call it once, from main.
ExitStatus supervise(llvm::function_ref<ExitStatus()> command);

[[noreturn]] void exitOutOfMemory();
[[noreturn]] void exitOfBug(const char *what);

} // namespace kgen
