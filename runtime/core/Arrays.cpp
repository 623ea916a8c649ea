#include "runtime/core/Arrays.h"

namespace kgen::runtime {
inline namespace KGEN_ABI_NAMESPACE {

KGEN_WEAK ArrayPlace::ArrayPlace(const Sizes &sizes, const kgen_tensor &declared, const void *args)
    : kernel(sizes.kernel), tensor(declared), form(formOf(kernel, declared)),
      address(readAt<uintptr_t>(args, declared.offset)),
      rowElements(sizes.family ? sizes.elements(declared) : declared.elements) {
  if (address == 0 && form.isOptional)
    return;
  int32_t leading = form.leadingAxes();
  if (leading)
    height = readAt<int64_t>(args, tensor.extent == KGEN_TABLE ? tensor.offset + secondField : 0);
  for (int32_t axis = 0; axis < form.strides(); ++axis) {
    lengths[axis] = axis < leading ? height : sizes.length(tensor, axis - leading);
    strides[axis] = readAt<int64_t>(args, strideOffset(tensor, axis));
    // A framework leaves any number as the stride of an axis that has one place.
    if (sizes.family && (strides[axis] == KGEN_DENSE || (form.isStrided && lengths[axis] <= 1)))
      strides[axis] = sizes.elements(tensor, axis + 1 - leading);
  }
}

KGEN_WEAK kgen_status ArrayPlace::check() const {
  bool isEmpty = form.leadingAxes() && height == 0;
  if (address == 0 && !isEmpty && !form.isOptional)
    return kgen_fail(KGEN_ERROR_ARGUMENT, "%s: '%s' is a null pointer", kernel.symbol, tensor.name);
  if (address & (sizeOf(tensor.type) - 1))
    return kgen_fail(KGEN_ERROR_ARGUMENT, "%s: '%s' is not aligned to its %s elements",
                     kernel.symbol, tensor.name, kgen_type_name(tensor.type));
  if (height < 0)
    return kgen_fail(KGEN_ERROR_ARGUMENT,
                     "%s: the height of '%s' is %" PRId64 ": set it to the number of rows",
                     kernel.symbol, tensor.name, height);
  return address == 0 || isEmpty || form.strides() == 0 ? KGEN_OK : checkStrides();
}

KGEN_WEAK kgen_status ArrayPlace::checkStrides() const {
  if (isWritten(tensor) && !form.isStrided && strides[0] < rowElements)
    return kgen_fail(KGEN_ERROR_ARGUMENT,
                     "%s: the stride of the output '%s' is %" PRId64
                     ", shorter than its row of %" PRId64 " elements",
                     kernel.symbol, tensor.name, strides[0], rowElements);
  for (int32_t axis = 0; axis < form.strides(); ++axis) {
    if (strides[axis] < 0)
      return kgen_fail(KGEN_ERROR_ARGUMENT, "%s: the stride of '%s' is negative: %" PRId64,
                       kernel.symbol, tensor.name, strides[axis]);
    int64_t span = 0;
    if (__builtin_mul_overflow(lengths[axis] - 1, strides[axis], &span) || span > INT64_MAX / 16)
      return kgen_fail(KGEN_ERROR_ARGUMENT,
                       "%s: %" PRId64 " rows of '%s' at a stride of %" PRId64
                       " exceed the address space",
                       kernel.symbol, lengths[axis], tensor.name, strides[axis]);
  }
  return isWritten(tensor) && form.isStrided ? checkNoOverlap() : KGEN_OK;
}

/// Each axis must step over all that the axes with shorter strides reach.
KGEN_WEAK kgen_status ArrayPlace::checkNoOverlap() const {
  for (int32_t axis = 0; axis < form.strides(); ++axis) {
    int64_t reach = 0;
    for (int32_t other = 0; other < form.strides(); ++other)
      if (other != axis && strides[other] <= strides[axis])
        reach += (lengths[other] - 1) * strides[other];
    if (lengths[axis] > 1 && strides[axis] <= reach)
      return kgen_fail(KGEN_ERROR_ARGUMENT,
                       "%s: the strides of the output '%s' make it overlap itself: that of axis %d "
                       "is %" PRId64 ", and must be at least %" PRId64,
                       kernel.symbol, tensor.name, axis, strides[axis], reach + 1);
  }
  return KGEN_OK;
}

KGEN_WEAK bool ArrayPlace::isAlignedTo(int64_t bytes) const {
  if (bytes == 0 || address == 0)
    return true;
  int32_t count = form.strides();
  if (form.isStrided && tensor.rank > 0 && strides[--count] != 1)
    return false;
  uint64_t bits = address;
  for (int32_t axis = 0; axis < count; ++axis)
    bits |= static_cast<uint64_t>(strides[axis]) * sizeOf(tensor.type);
  return (bits & (bytes - 1)) == 0;
}

} // namespace KGEN_ABI_NAMESPACE
} // namespace kgen::runtime
