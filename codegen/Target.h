#pragma once

#include <cstdint>
#include <string>

namespace kgen {

enum class Target : uint8_t { Xpu, Cpu, Cuda, Ref };

inline std::string nameOf(Target target) {
  constexpr const char *names[] = {"xpu", "cpu", "cuda", "ref"};
  return names[static_cast<size_t>(target)];
}

enum class CpuArchitecture : uint8_t { X86_64, AArch64 };

} // namespace kgen
