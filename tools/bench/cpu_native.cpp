// What cpu.py times without Python between the calls. Each function returns the seconds that
// `calls` repetitions took. It is compiled once for each instruction set.
#include "kgen/kernel.h"

#include <chrono>
#include <cstring>

namespace {

#ifdef __AVX512F__
constexpr size_t vectorBytes = 64;
#else
constexpr size_t vectorBytes = 32;
#endif
using Vector = float __attribute__((vector_size(vectorBytes)));

template <typename Work>
double timed(int64_t calls, Work work) {
  auto start = std::chrono::steady_clock::now();
  for (int64_t call = 0; call < calls; ++call) {
    work();
    asm volatile("" ::: "memory");
  }
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

} // namespace

extern "C" {

/// Negative if the kernel fails.
double time_kernel(int64_t calls, const kgen_kernel *kernel, const kgen_variant *variant,
                   const void *args, const kgen_threads *threads) {
  kgen_queue queue = {nullptr, nullptr, threads, 0};
  bool ran = true;
  double seconds = timed(
      calls, [&] { ran &= kgen_run_variant(kernel, variant, nullptr, args, &queue) == KGEN_OK; });
  return ran ? seconds : -1;
}

double time_memcpy(int64_t calls, void *to, const void *from, size_t bytes) {
  return timed(calls, [&] { std::memcpy(to, from, bytes); });
}

/// With ordinary stores, which on some processors beat memcpy's.
double time_vector_copy(int64_t calls, Vector *to, const Vector *from, size_t bytes) {
  return timed(calls, [&] {
    for (size_t i = 0; i < bytes / vectorBytes; ++i) {
      Vector value = from[i];
      asm("" : "+v"(value)); // Or the loop would become a call of memcpy.
      to[i] = value;
    }
  });
}

/// `count` f32 multiply-adds, in enough independent chains to hide their latency.
double time_multiply_adds(int64_t calls, int64_t count) {
  constexpr int64_t chains = 12;
  return timed(calls, [count] {
    Vector sums[chains] = {};
    Vector factor = {};
    asm volatile("" : "+v"(factor));
    for (int64_t left = count; left > 0; left -= chains * vectorBytes / sizeof(float))
#pragma GCC unroll 12
      for (Vector &sum : sums)
        asm volatile("vfmadd231ps %1, %1, %0" : "+v"(sum) : "v"(factor));
  });
}
}
