// Where `kgen tune` gets the time of a call: from the device, or from a file.
#pragma once

#include "tools/execute/Executor.h"

#include <functional>

namespace kgen {

/// The microseconds that `executor`, which holds `kernel`, takes for these inputs.
using Clock =
    std::function<double(row::KernelOp kernel, Executor &executor, const KernelInputs &inputs)>;

Clock deviceClock(double secondsToMeasure);

/// Makes the call, and looks up the schedule and the token count that it had. docs/commands.md
/// describes the file. Throws an InputError if that lacks the time.
Clock fileClock(const std::string &path);

} // namespace kgen
