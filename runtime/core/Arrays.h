// Where each of a call's arrays lies, and whether it may.
#pragma once

#include "runtime/core/Sizes.h"

namespace kgen::runtime {
inline namespace KGEN_ABI_NAMESPACE {

/// An array's axes, with any T or height first.
class ArrayPlace {
public:
  ArrayPlace(const Sizes &sizes, const kgen_tensor &declared, const void *args);

  kgen_status check() const;
  /// Whether it suits a plan that has this alignment for it.
  bool isAlignedTo(int64_t bytes) const;

  const kgen_kernel &kernel;
  const kgen_tensor &tensor;
  const TensorForm form;
  const uintptr_t address;
  int64_t height = 0;      ///< The tokens, or a table's rows.
  int64_t strides[5] = {}; ///< As many as `form` says.

private:
  kgen_status checkStrides() const;
  kgen_status checkNoOverlap() const;

  int64_t lengths[5] = {};
  int64_t rowElements;
};

} // namespace KGEN_ABI_NAMESPACE
} // namespace kgen::runtime
