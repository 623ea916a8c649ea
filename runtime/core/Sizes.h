// The sizes of one call of a kernel.
#pragma once

#include "runtime/core/Internal.h"

namespace kgen::runtime {
inline namespace KGEN_ABI_NAMESPACE {

/// Any size that depends on an unset parameter is KGEN_UNSET too.
class Sizes {
public:
  /// `args` may be null, for no parameter set. `chosen` is no family.
  Sizes(const kgen_kernel &chosen, const void *args)
      : kernel(chosen), family(kgen_family_of(&chosen)) {
    if (family)
      read(args);
  }

  int64_t parameter(int32_t index) const { return parameters[index]; }
  void setParameter(int32_t index, int64_t value);
  int64_t ofStep(int32_t index) const { return values[index]; }

  int64_t length(const kgen_tensor &tensor, int32_t axis) const {
    const kgen_layout *layout = layoutOf(kernel, tensor);
    if (!layout || !layout->lengths || layout->lengths[axis].step < 0)
      return tensor.shape[axis];
    int64_t value = values[layout->lengths[axis].step];
    return value == KGEN_UNSET ? value : value * layout->lengths[axis].multiple;
  }

  /// Of the axes from `first` on.
  int64_t elements(const kgen_tensor &tensor, int32_t first = 0) const {
    int64_t product = 1;
    for (int32_t axis = first; axis < tensor.rank; ++axis)
      product *= length(tensor, axis);
    return product;
  }

  /// Null if there is none. What is unset counts only with `needsAll`.
  const kgen_parameter *firstOutside(bool needsAll) const;
  const kgen_check *firstFailed() const;
  bool fit(bool needsAll = true) const {
    return !family || (!firstOutside(needsAll) && !firstFailed());
  }
  /// Fails, with the cause, unless they fit.
  kgen_status check(bool needsAll = true) const;

  const kgen_kernel &kernel;
  const kgen_family *const family;

private:
  void read(const void *args);
  void evaluate();

  int64_t parameters[KGEN_MOST_PARAMETERS];
  int64_t values[KGEN_MOST_STEPS];
};

/// Appends to a text of limited length.
struct Message {
  char text[400] = {};

  template <class... Values>
  void add(const char *format, Values... values) {
    size_t used = std::strlen(text);
    std::snprintf(text + used, sizeof text - used, format, values...);
  }
  /// "H = [4096, 1..16384], ACT = [bf16, f16]"
  void addBuilt(const kgen_family &family) {
    for (int32_t i = 0; i < family.parameter_count; ++i)
      add("%s%s = %s", i ? ", " : "", family.parameters[i].name, family.parameters[i].built);
  }
};

} // namespace KGEN_ABI_NAMESPACE
} // namespace kgen::runtime
