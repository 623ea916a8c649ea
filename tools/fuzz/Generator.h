// Random valid specs that cover the whole language.
#pragma once

#include "compiler/frontend/Frontend.h"
#include <cstdint>
#include <string>
#include <string_view>

namespace kgen::fuzz {

/// How a spec is tried. Its first line records this, so that a saved spec replays by itself.
struct Settings {
  uint64_t seed = 0; ///< For the inputs and for which variant is built.
  int64_t tokens = 29;
  int64_t narrowLimit = 0;      ///< 0: each target's own.
  bool forcesSchedules = false; ///< Builds candidate schedules in place of the default plans.

  std::string comment() const;
  /// The defaults, if `spec` has no such line.
  static Settings of(std::string_view spec);
};

/// One kernel, named `fuzz_SEED`. A build of kgen always gives a seed the same text.
std::string generateSpec(uint64_t seed);

/// A value that each range of the first kernel can have. The spec holds them as parameters
/// RANGE_AT.
std::map<std::string, int64_t> sizesWrittenFor(const Spec &spec);

} // namespace kgen::fuzz
