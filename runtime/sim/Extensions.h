// What the simulator offers beyond Level Zero. Ask zeDriverGetExtensionFunctionAddress for each
// function by its name. They return a ze_result_t, and `device` is a ze_device_handle_t.
#pragma once

#include <cstdint>

namespace kgen::sim {

/// What the Battlemage device did in all launches between starting and stopping the count.
struct Counts {
  uint64_t instructions = 0; ///< Executed, over all threads.
  uint64_t messages = 0;     ///< The instructions among them that go to memory or the gateway.
  uint64_t dramBytes = 0;    ///< Through a model of the L2 that starts cold and ends flushed.
  double estimatedMicroseconds = 0;
};

/// kgenSimStartCounting. Synchronise before each of these two.
using StartCounting = int (*)(void *device);
/// kgenSimStopCounting.
using StopCounting = int (*)(void *device, Counts *counts);

} // namespace kgen::sim

/// A plain symbol of libkgen_sim.so, since a driver that cannot work has no handle. Null if the
/// device that KGEN_SIM_DEVICE chooses can work, and otherwise what is missing and how to get it.
extern "C" const char *kgenSimWhyUnusable();
