// What the simulator offers beyond Level Zero.
#pragma once

#include <cstdint>

namespace kgen::sim {

/// What kgenSimStopCounting(device, Counts *) gives, for all launches since
/// kgenSimStartCounting(device). zeDriverGetExtensionFunctionAddress finds both.
struct Counts {
  uint64_t instructions;
  uint64_t messages;
  uint64_t dramBytes;
  double estimatedMicroseconds;
};

} // namespace kgen::sim

/// Null if the device that the environment chooses can work, else what to install.
extern "C" const char *kgenSimWhyUnusable();
