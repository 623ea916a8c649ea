// Launches on PyTorch's SYCL queue. SYCL's classes change between releases, so sycl_calls.cpp is
// compiled where it runs, against the headers that suit that PyTorch.
#pragma once

#include "kgen/kernel.h"

/// Each takes a device's index and a sycl::queue of that device, and gives null or what went wrong.
// NOLINTBEGIN(readability-identifier-naming): a C interface
struct kgen_sycl_calls {
  const char *(*load)(int32_t, void *, const kgen_kernel *, const kgen_variant **);
  const char *(*run)(int32_t, void *, const kgen_kernel *, const void *args);
  const char *(*pack)(int32_t, void *, const kgen_kernel *, int32_t tensor, const void *source,
                      void *buffer, size_t bytes, kgen_packed *);
  bool (*is_recording)(void *);
};
// NOLINTEND(readability-identifier-naming)
