// The GPU makers' own compilers, Intel's ocloc and NVIDIA's ptxas. kgen works without them.
#pragma once

#include "compiler/Artifact.h"

#include <map>
#include <optional>

namespace kgen {

/// What a device's compiler made of one entry.
struct EntryStatistics {
  int64_t registers = 0;
  int64_t localBytes = 0; ///< Shared by a group.
  int64_t spillBytes = 0;
  int64_t scratchBytes = 0; ///< Each thread's own memory, such as for arrays.
  int64_t instructions = 0;
  int64_t matrixInstructions = 0;
  std::map<int64_t, int64_t> loads;      ///< From global memory: the count, by bytes per lane.
  std::map<int64_t, int64_t> blockLoads; ///< Those of a whole subgroup, by bytes.
};

/// The path of "ocloc" or "ptxas": $KGEN_OCLOC or $KGEN_PTXAS, else in libexec/kgen, else on PATH.
std::optional<std::string> findVendorTool(llvm::StringRef name);

/// These throw an UnavailableError if the tool is missing, and an InputError with its output if it
/// fails. `device` is such as "bmg" for xpu, and "sm_90" for cuda.
std::string compileNative(const Variant &variant, const std::string &device);
std::map<std::string, EntryStatistics> entryStatistics(const Variant &variant,
                                                       const std::string &device);

} // namespace kgen
