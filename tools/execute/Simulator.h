// The devices of runtime/sim, as kgen's commands see them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace kgen {

enum class Simulator : uint8_t {
  None,
  Cpu,       ///< SPIR-V, compiled for the CPU.
  Battlemage ///< The machine code that Intel's compiler makes of it.
};

/// What Simulator::Battlemage saw of some launches.
struct ExecutionCounts {
  int64_t instructions = 0; ///< Over all threads.
  int64_t messages = 0;
  int64_t dramBytes = 0; ///< From a model of the cache.
  double estimatedMicroseconds = 0;
};

/// What `--simulate=VALUE` asks for. A bare flag's value is empty. Throws a UsageError.
Simulator simulatorNamed(std::string_view value);

/// Makes it the only driver that the Level Zero loader will find. Throws an UnavailableError, which
/// says what to install, if it cannot work.
void installSimulator(Simulator simulator);

} // namespace kgen
