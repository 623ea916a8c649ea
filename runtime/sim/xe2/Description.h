// What a binary says that each of its kernels needs in order to run.
#pragma once

#include "runtime/sim/Spirv.h"
#include "runtime/sim/xe2/Ocloc.h"

namespace kgen::sim::xe2 {

/// A value in the payload, which is the data that a thread starts with.
struct Slot {
  // clang-format off
  enum Kind : uint8_t { Argument, GlobalOffset, GroupSize, GlobalSize, GroupCount, Dimensions,
                        Constants, PrivateMemory };
  // clang-format on
  Kind kind = Argument;
  uint32_t offset = 0;
  uint32_t bytes = 0;
  uint32_t argument = 0;
  uint32_t offsetInArgument = 0;
  uint32_t localAlignment = 1;
};

struct Description {
  Signature signature;
  uint32_t generalRegisters = 0;
  uint32_t localBytes = 0;
  uint32_t scratchBytes = 0; ///< For each thread, as are the next two.
  uint32_t privateBytes = 0;
  uint32_t localIdBytes = 0;
  uint32_t inlineBytes = 0; ///< How much of the payload arrives in a register.
  std::vector<Slot> payload;
};

/// Throws a Fault if the binary needs something that the executor does not give.
std::vector<Description> describeKernels(const Sections &sections);

} // namespace kgen::sim::xe2
