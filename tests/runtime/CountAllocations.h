// Counts the whole process's heap allocations, by standing in for glibc's entry points. Include it
// in one source file of a program.
#pragma once

#include <atomic>
#include <cstddef>

inline std::atomic<long> allocationCount{0};

// NOLINTBEGIN(misc-definitions-in-headers)
extern "C" {
void *__libc_malloc(size_t);
void *__libc_calloc(size_t, size_t);
void *__libc_realloc(void *, size_t);
void *__libc_memalign(size_t, size_t);

void *malloc(size_t bytes) noexcept { return ++allocationCount, __libc_malloc(bytes); }
void *calloc(size_t count, size_t bytes) noexcept {
  return ++allocationCount, __libc_calloc(count, bytes);
}
void *realloc(void *memory, size_t bytes) noexcept {
  return ++allocationCount, __libc_realloc(memory, bytes);
}
void *aligned_alloc(size_t alignment, size_t bytes) noexcept {
  return ++allocationCount, __libc_memalign(alignment, bytes);
}
}
// NOLINTEND(misc-definitions-in-headers)

template <class Work>
long allocationsOf(Work work) {
  long before = allocationCount;
  work();
  return allocationCount - before;
}
