// The arguments of a call: their order in an entry, and their place in the argument struct.
#pragma once

#include "runtime/core/ElementTypes.h"

#include <optional>

namespace kgen::runtime {
inline namespace KGEN_ABI_NAMESPACE {

enum class ArgumentKind : uint8_t {
  Tokens,   ///< An i64.
  Value,    ///< A scalar's: an f32 for any float type, already rounded to it, or else an i64.
  Pointer,  ///< To a tensor's elements, or to a weight's packed form.
  Stride,   ///< An i64: the elements from one token to the next.
  Height,   ///< An i64: the rows of a table.
  Workspace ///< A pointer.
};

constexpr std::optional<ArgumentKind> argumentAfterPointer(kgen_extent extent) {
  if (extent == KGEN_PER_TOKEN)
    return ArgumentKind::Stride;
  if (extent == KGEN_TABLE)
    return ArgumentKind::Height;
  return std::nullopt;
}

/// Calls `visit(kind, tensor)` in order. `tensor` is null for the tokens and the workspace.
template <class Tensor, class ExtentOf, class Visit>
void forEachArgument(const Tensor *tensors, size_t count, ExtentOf extentOf, Visit visit) {
  const Tensor *none = nullptr;
  visit(ArgumentKind::Tokens, none);
  for (const Tensor *tensor = tensors; tensor != tensors + count; ++tensor) {
    auto extent = static_cast<kgen_extent>(extentOf(*tensor));
    visit(extent == KGEN_SCALAR ? ArgumentKind::Value : ArgumentKind::Pointer, tensor);
    if (std::optional<ArgumentKind> second = argumentAfterPointer(extent))
      visit(*second, tensor);
  }
  visit(ArgumentKind::Workspace, none);
}

template <class Visit>
void forEachArgument(const kgen_kernel &kernel, Visit visit) {
  auto extentOf = [](const kgen_tensor &tensor) { return tensor.extent; };
  forEachArgument(kernel.tensors, static_cast<size_t>(kernel.tensor_count), extentOf, visit);
}

/// In the struct, the distance from a pointer to its stride, height, packed layout or size.
constexpr size_t secondField = sizeof(void *);

constexpr size_t fieldOffset(const kgen_kernel &kernel, ArgumentKind kind,
                             const kgen_tensor *tensor) {
  if (!tensor)
    return kind == ArgumentKind::Tokens ? 0 : kernel.workspace_offset;
  bool isSecond = kind == ArgumentKind::Stride || kind == ArgumentKind::Height;
  return tensor->offset + (isSecond ? secondField : 0);
}

/// The size of an argument's field in the struct, which is also its alignment up to 8.
constexpr size_t fieldBytes(ArgumentKind kind, const kgen_tensor *tensor) {
  if (kind == ArgumentKind::Value)
    return isFloat(tensor->type) ? sizeof(float) : sizeOf(tensor->type);
  if (kind == ArgumentKind::Workspace)
    return secondField + sizeof(size_t);
  bool isPacked = kind == ArgumentKind::Pointer && tensor->role == KGEN_WEIGHT;
  return isPacked ? sizeof(kgen_packed) : sizeof(int64_t);
}

} // namespace KGEN_ABI_NAMESPACE
} // namespace kgen::runtime
