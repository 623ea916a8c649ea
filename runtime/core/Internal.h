// What the runtime's source files share. They are also compiled as one file, so their local names
// must differ, and whatever they export is weak: see KGEN_WEAK.
#pragma once

#include "runtime/core/CallLayout.h"

#include <cinttypes>
#include <cstdio>
#include <cstring>
#include <new>

#include <pthread.h>

#define KGEN_TRY(call)                                                                             \
  do {                                                                                             \
    if (kgen_status failure = (call))                                                              \
      return failure;                                                                              \
  } while (false)

/// Also defines a function that family.h has renamed under the name that kernel.h gives it.
#define KGEN_FIRST_NAME(name)                                                                      \
  extern "C" __typeof__(name) first_##name __asm__(#name "_abi" KGEN_STRING(KGEN_ABI))             \
      __attribute__((weak, alias(#name "_v2_abi" KGEN_STRING(KGEN_ABI))))

/// An array that lives until the function returns. Launches must not use the heap.
// NOLINTNEXTLINE(bugprone-macro-parentheses): a type
#define KGEN_STACK_ARRAY(type, count) static_cast<type *>(__builtin_alloca(sizeof(type) * (count)))

namespace kgen::runtime {
inline namespace KGEN_ABI_NAMESPACE {

/// Lets a range-based `for` walk a descriptor's array.
template <class T>
struct Items {
  T *first;
  int32_t count;
  T *begin() const { return first; }
  T *end() const { return first + count; }
};
template <class T>
Items<T> items(T *first, int32_t count) {
  return {first, count};
}

template <class T>
T readAt(const void *base, size_t offset) {
  T value;
  std::memcpy(&value, static_cast<const char *>(base) + offset, sizeof value);
  return value;
}

template <class T>
void writeAt(void *base, size_t offset, const T &value) {
  std::memcpy(static_cast<char *>(base) + offset, &value, sizeof value);
}

/// The process's one T, which is never destroyed. If fork() comes while another thread is making
/// it, the child makes it again, where a local static would have it wait for ever.
template <class T>
const T &madeOnce() {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  alignas(T) static char storage[sizeof(T)];
  pthread_once(&once, [] { new (storage) T; });
  return *std::launder(reinterpret_cast<const T *>(storage));
}

/// A copy of kgen_last_error(), to quote in a later message.
struct SavedError {
  char text[768] = {};
  void save() { std::snprintf(text, sizeof text, "%.*s", int{sizeof text - 1}, kgen_last_error()); }
};

inline bool isHost(kgen_target target) { return target == KGEN_CPU || target == KGEN_REF; }
inline bool isWritten(const kgen_tensor &tensor) { return tensor.role >= KGEN_OUT; }

/// The arguments of an entry.
struct Slots {
  const uint64_t *values;
  const kgen_slot_kind *kinds;
  size_t count;
};

/// Fails with a message that says how to build it.
kgen_status notBuiltFor(const kgen_kernel &kernel, kgen_target target);
inline namespace v2 {

/// The f32 pattern of the nearest value of a float `type`. Integer arithmetic only, so that neither
/// -ffast-math nor the rounding mode can change it.
uint32_t roundToType(uint32_t bits, kgen_type type);
/// Fails unless the variant is one of the kernel's.
kgen_status checkVariant(const kgen_kernel *kernel, const kgen_variant *variant);
/// Fails if the kernel is null, or has no variant for the target.
kgen_status checkBuiltFor(const kgen_kernel *kernel, kgen_target target);
/// SIZE_MAX if it overflows.
size_t workspaceSize(const kgen_kernel &kernel, kgen_target target, int64_t tokens);

/// Whether it writes something even for no tokens.
inline bool runsWithoutTokens(const kgen_plan &plan) {
  for (const kgen_launch &launch : items(plan.launches, plan.launch_count))
    for (const kgen_grid_part &part : items(launch.parts, launch.part_count))
      if (part.tokens_per_tile == 0)
        return true;
  return false;
}

/// The kernels that hold the code: a family's cases, or else the kernel itself.
class Cases {
public:
  explicit Cases(const kgen_kernel &kernel) : whole(kernel), family(kgen_family_of(&kernel)) {}
  bool areOthers() const { return family && family->case_count > 0; }
  int32_t count() const { return areOthers() ? family->case_count : 1; }
  const kgen_kernel &operator[](int32_t index) const {
    return areOthers() ? family->cases[index]->kernel : whole;
  }

private:
  const kgen_kernel &whole;
  const kgen_family *family;
};

} // namespace v2

const kgen_packing *findPacking(const kgen_variant &variant, int32_t tensor);

} // namespace KGEN_ABI_NAMESPACE
} // namespace kgen::runtime
