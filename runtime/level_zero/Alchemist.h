// Alchemist's registers are half the size of later GPUs'. Doubling their number halves the threads
// that run at once, so a variant gets that only if one of its entries spills without it. The
// runtime and kgen's own use of ocloc both follow this rule.
#pragma once

#include "runtime/include/kgen/kernel.h"

#define KGEN_XPU_LARGE_REGISTER_OPTIONS KGEN_XPU_BUILD_OPTIONS " -ze-opt-large-register-file"

namespace kgen::runtime {
inline namespace KGEN_ABI_NAMESPACE {

constexpr bool isAlchemist(uint32_t pciDeviceId) {
  uint32_t family = pciDeviceId & 0xfff0;
  return family == 0x4f80 || (family >= 0x5690 && family <= 0x56c0);
}

} // namespace KGEN_ABI_NAMESPACE
} // namespace kgen::runtime
