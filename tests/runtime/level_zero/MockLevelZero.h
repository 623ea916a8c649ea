// A libze_loader.so.1 that runs each launch at once, on the host. Unlike the simulator, it can
// stand for a device with matrix units or a native binary format.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

struct MockLevelZero {
  // What the test sets.
  uint32_t simdWidth = 16;
  /// Bit 0 is DP4A and bit 1 is DPAS. An old driver gives no answer.
  std::optional<uint32_t> dotProductFlags = 3;
  std::set<std::string> refusedCode;     ///< Modules with these bytes do not build.
  std::set<std::string> spillingEntries; ///< These spill, unless built with large registers.
  bool refusesLargeRegisters = false;
  bool recordsCommands = true;
  /// Stands for the device: it runs an entry of the module with these bytes.
  std::function<void(const std::string &code, const std::string &entry, uint32_t groups,
                     const uint64_t *slots)>
      execute;

  // What it reads.
  std::vector<std::string> builds;   ///< Each attempt: "native:CODE" or "spirv:CODE".
  std::vector<std::string> commands; ///< "ENTRY GROUPSxTHREADS" or "barrier".
  std::string buildOptions;
  bool launchedWithLargeRegisters = false; ///< Of the last launch.
  int liveObjects = 0;
};

extern MockLevelZero mockLevelZero;
