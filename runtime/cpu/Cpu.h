// Running entries on the host's own processors.
#pragma once

#include "runtime/core/Internal.h"

namespace kgen::runtime {
inline namespace KGEN_ABI_NAMESPACE {

/// Whether this CPU and its operating system meet a KGEN_NEEDS_* requirement.
bool cpuMeets(int32_t requirement);

/// The same for a variant, with a message.
kgen_status checkCpuRuns(const kgen_kernel &kernel, const kgen_variant &variant);

/// Runs every group, in the default floating-point mode. Uses `threads`, which may be null, only
/// if the time that one core would take says that it pays.
void runOnHost(kgen_host_function function, const uint64_t *slots, int64_t groups,
               int64_t nanoseconds, const kgen_threads *threads);

} // namespace KGEN_ABI_NAMESPACE
} // namespace kgen::runtime
