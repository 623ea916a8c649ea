// Reads from a SPIR-V module what a driver must know to check a launch.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace kgen::sim {

struct Parameter {
  enum Kind : uint8_t { Value, GlobalPointer, LocalPointer };
  Kind kind = Value;
  size_t bytes = 0; ///< 0 if not checked.
};

struct Signature {
  std::string name;
  std::vector<Parameter> parameters;
  std::array<uint32_t, 3> groupSize{}; ///< Zeros if the kernel takes any.
  uint32_t subgroupSize = 0;
  uint32_t spillBytes = 0; ///< Known only from machine code.
};

struct ModuleInterface {
  std::vector<Signature> kernels;
  bool usesMatrixUnits = false;
};

/// Throws a Refusal if `words` is not SPIR-V.
ModuleInterface readInterface(std::span<const uint32_t> words);

/// The module without its other kernels.
std::vector<uint32_t> isolateKernel(std::span<const uint32_t> words, const std::string &name);

} // namespace kgen::sim
