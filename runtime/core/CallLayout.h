// The arguments of a call: their order in an entry, and their place in the argument struct.
#pragma once

#include "runtime/core/ElementTypes.h"

namespace kgen::runtime {
inline namespace KGEN_ABI_NAMESPACE {
inline namespace v2 {

enum class ArgumentKind : uint8_t {
  Tokens,   ///< An i64.
  Value,    ///< A scalar's: an f32 for any float type, already rounded to it, or else an i64.
  Pointer,  ///< To a tensor's elements, or to a weight's packed form.
  Height,   ///< An i64: the rows of a table.
  Stride,   ///< An i64: the elements from one token, or one place on any axis, to the next.
  Given,    ///< An i64: 1 if an optional tensor is there, or else 0.
  Workspace ///< A pointer.
};

/// All that decides which arguments a tensor has.
struct TensorForm {
  kgen_extent extent;
  int32_t rank = 0;
  bool isStrided = false;
  bool isOptional = false;

  constexpr int32_t leadingAxes() const { return extent == KGEN_PER_TOKEN || extent == KGEN_TABLE; }
  constexpr int32_t strides() const {
    return isStrided ? leadingAxes() + rank : extent == KGEN_PER_TOKEN;
  }
};

/// Calls `visit(kind, tensor, axis)` in order. `tensor` is null for the tokens and the workspace,
/// and `axis` counts a tensor's strides.
template <class Tensor, class FormOf, class Visit>
void forEachArgument(const Tensor *tensors, size_t count, FormOf formOf, Visit visit) {
  const Tensor *none = nullptr;
  visit(ArgumentKind::Tokens, none, 0);
  for (const Tensor *tensor = tensors; tensor != tensors + count; ++tensor) {
    TensorForm form = formOf(*tensor);
    visit(form.extent == KGEN_SCALAR ? ArgumentKind::Value : ArgumentKind::Pointer, tensor, 0);
    if (form.extent == KGEN_TABLE)
      visit(ArgumentKind::Height, tensor, 0);
    for (int32_t axis = 0; axis < form.strides(); ++axis)
      visit(ArgumentKind::Stride, tensor, axis);
    if (form.isOptional)
      visit(ArgumentKind::Given, tensor, 0);
  }
  visit(ArgumentKind::Workspace, none, 0);
}

inline const kgen_layout *layoutOf(const kgen_kernel &kernel, const kgen_tensor &tensor) {
  const kgen_family *family = kgen_family_of(&kernel);
  return family ? &family->layouts[&tensor - kernel.tensors] : nullptr;
}

inline TensorForm formOf(const kgen_kernel &kernel, const kgen_tensor &tensor) {
  const kgen_layout *layout = layoutOf(kernel, tensor);
  return {tensor.extent, tensor.rank, layout && layout->is_strided, layout && layout->is_optional};
}

template <class Visit>
void forEachArgument(const kgen_kernel &kernel, Visit visit) {
  auto form = [&](const kgen_tensor &tensor) { return formOf(kernel, tensor); };
  forEachArgument(kernel.tensors, static_cast<size_t>(kernel.tensor_count), form, visit);
}

/// In the struct, the distance from a pointer to its stride, height, packed layout or size.
constexpr size_t secondField = sizeof(void *);

/// The size of an argument's field in the struct, which is also its alignment up to 8. An array
/// needs none to say that it is given.
constexpr size_t fieldBytes(ArgumentKind kind, const kgen_tensor *tensor) {
  if (kind == ArgumentKind::Value)
    return isFloat(tensor->type) ? sizeof(float) : sizeOf(tensor->type);
  if (kind == ArgumentKind::Given)
    return tensor->extent == KGEN_SCALAR;
  if (kind == ArgumentKind::Workspace)
    return secondField + sizeof(size_t);
  bool isPacked = kind == ArgumentKind::Pointer && tensor->role == KGEN_WEIGHT;
  return isPacked ? sizeof(kgen_packed) : sizeof(int64_t);
}

constexpr size_t strideOffset(const kgen_tensor &tensor, int32_t axis) {
  return tensor.offset + secondField + sizeof(int64_t) * (axis + (tensor.extent == KGEN_TABLE));
}

/// Of the byte after an optional scalar.
constexpr size_t givenOffset(const kgen_tensor &scalar) {
  return scalar.offset + fieldBytes(ArgumentKind::Value, &scalar);
}

} // namespace v2
} // namespace KGEN_ABI_NAMESPACE
} // namespace kgen::runtime
