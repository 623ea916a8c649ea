// Where a call runs: PyTorch's threads, or its current stream on a device.
#pragma once

#include "python/kgen/sycl_calls.h"
#include "python/native/Torch.h"

namespace kgen::ops {

/// Null until the Python side has built them for this PyTorch.
extern const kgen_sycl_calls *syclCalls;

class Place {
public:
  Place(const kgen_kernel &kernel, Device device);
  Place(const Place &) = delete;
  Place &operator=(const Place &) = delete;
  ~Place() = default;

  void run(const void *args) const;
  kgen_packed pack(int32_t tensor, const void *source, const Tensor &buffer) const;
  bool isCapturing() const;

  const kgen_kernel &kernel;
  Device device;
  const kgen_variant *variant = nullptr;

private:
  kgen_threads threads = {};
  kgen_queue queue = {};
  void *syclQueue = nullptr;
};

} // namespace kgen::ops
