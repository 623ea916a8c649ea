// Which instruction sets this machine can run.
#include "runtime/cpu/Cpu.h"

#if defined(__x86_64__)
#include <cpuid.h>
#include <sys/syscall.h>
#include <unistd.h>
#endif

namespace {

#if defined(__x86_64__)
struct CpuidLeaf {
  unsigned a = 0, b = 0, c = 0, d = 0;
  CpuidLeaf(unsigned leaf, unsigned subleaf) { __get_cpuid_count(leaf, subleaf, &a, &b, &c, &d); }
};

bool hasBits(unsigned word, unsigned bits) { return (word & bits) == bits; }

/// The highest KGEN_NEEDS_* that holds. Each x86 level includes those below it.
int32_t x86Level() {
  CpuidLeaf basic(1, 0), extended(7, 0);
  constexpr unsigned lzcnt = 1u << 5, avx512Bf16 = 1u << 5, amxBf16AndTile = 1u << 22 | 1u << 24;
  if (!hasBits(basic.c,
               bit_SSE4_2 | bit_POPCNT | bit_FMA | bit_MOVBE | bit_OSXSAVE | bit_AVX | bit_F16C) ||
      !hasBits(extended.b, bit_BMI | bit_AVX2 | bit_BMI2) ||
      !hasBits(CpuidLeaf(0x80000001, 0).c, lzcnt))
    return KGEN_NEEDS_X86_64;
  // The registers that the operating system saves.
  constexpr unsigned ymmState = 0x6, zmmState = 0xe0, tileState = 0x60000;
  unsigned saved = 0, high = 0;
  __asm__ volatile("xgetbv" : "=a"(saved), "=d"(high) : "c"(0));
  if (!hasBits(saved, ymmState))
    return KGEN_NEEDS_X86_64;
  if (!hasBits(saved, zmmState) ||
      !hasBits(extended.b, bit_AVX512F | bit_AVX512DQ | bit_AVX512CD | bit_AVX512BW | bit_AVX512VL))
    return KGEN_NEEDS_AVX2;
  if (!hasBits(CpuidLeaf(7, 1).a, avx512Bf16))
    return KGEN_NEEDS_AVX512;
  return hasBits(saved, tileState) && hasBits(extended.d, amxBf16AndTile) ? KGEN_NEEDS_AMX_BF16
                                                                          : KGEN_NEEDS_AVX512_BF16;
}

struct X86Features {
  int32_t level = x86Level();
  bool isAmd = CpuidLeaf(0, 0).b == signature_AMD_ebx;
};

/// Linux gives a process the tile registers only when asked.
struct TilePermission {
  static constexpr long requestPermission = 0x1023, tileData = 18;
  bool granted = syscall(SYS_arch_prctl, requestPermission, tileData) == 0;
};
#endif

} // namespace

namespace kgen::runtime {
inline namespace KGEN_ABI_NAMESPACE {

KGEN_WEAK bool cpuMeets(int32_t requirement) {
#if defined(__x86_64__)
  if (requirement == KGEN_NEEDS_FAST_BF16_DOT)
    return madeOnce<X86Features>().isAmd && cpuMeets(KGEN_NEEDS_AVX512_BF16);
  return requirement <= madeOnce<X86Features>().level &&
         (requirement != KGEN_NEEDS_AMX_BF16 || madeOnce<TilePermission>().granted);
#elif defined(__aarch64__)
  return requirement == KGEN_NEEDS_NOTHING || requirement == KGEN_NEEDS_NEON;
#else
  return requirement == KGEN_NEEDS_NOTHING;
#endif
}

KGEN_WEAK kgen_status checkCpuRuns(const kgen_kernel &kernel, const kgen_variant &variant) {
  if (cpuMeets(variant.requirement))
    return KGEN_OK;
  return kgen_fail(KGEN_ERROR_UNAVAILABLE, "%s: this CPU cannot run the %s variant%s",
                   kernel.symbol, variant.name,
                   variant.requirement == KGEN_NEEDS_X86_64 ? ", which is for x86-64" : "");
}

} // namespace KGEN_ABI_NAMESPACE
} // namespace kgen::runtime
