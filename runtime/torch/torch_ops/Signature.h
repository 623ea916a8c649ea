// A kernel's declarations, as an op's schema and as checks of its arguments.
#pragma once

#include "../kgen/family.h"

#include <ATen/core/Tensor.h>
#include <ATen/core/ivalue.h>

namespace kgen::torch_ops {
inline namespace KGEN_ABI_NAMESPACE {
inline namespace v2 {

inline c10::ArrayRef<kgen_tensor> tensorsOf(const kgen_kernel &kernel) {
  return {kernel.tensors, static_cast<size_t>(kernel.tensor_count)};
}

inline c10::IntArrayRef shapeOf(const kgen_tensor &tensor) {
  return {tensor.shape, static_cast<size_t>(tensor.rank)};
}

inline c10::ArrayRef<kgen_parameter> parametersOf(const kgen_kernel &kernel) {
  const kgen_family *family = kgen_family_of(&kernel);
  return {family ? family->parameters : nullptr,
          family ? static_cast<size_t>(family->parameter_count) : 0};
}

inline c10::SmallVector<const kgen_kernel *, 16> casesOf(const kgen_kernel &kernel) {
  const kgen_family *family = kgen_family_of(&kernel);
  if (!family || family->case_count == 0)
    return {&kernel};
  c10::SmallVector<const kgen_kernel *, 16> cases;
  for (int32_t index = 0; index < family->case_count; ++index)
    cases.push_back(&family->cases[index]->kernel);
  return cases;
}

inline kgen_layout layoutOf(const kgen_kernel &kernel, const kgen_tensor &tensor) {
  const kgen_family *family = kgen_family_of(&kernel);
  return family ? family->layouts[&tensor - kernel.tensors] : kgen_layout{};
}

// An older PyTorch holds these as bytes.
#if __has_include(<c10/util/Float4_e2m1fn_x2.h>)
constexpr c10::ScalarType scaleDtype = at::kFloat8_e8m0fnu, pairDtype = at::kFloat4_e2m1fn_x2;
#else
constexpr c10::ScalarType scaleDtype = at::kByte, pairDtype = at::kByte;
#endif

/// In the order of kgen_type.
constexpr c10::ScalarType dtypes[] = {
    at::kFloat, at::kHalf, at::kBFloat16, at::kFloat8_e4m3fn, at::kLong,
    at::kInt,   at::kChar, at::kByte,     at::kBool,          at::kFloat8_e5m2,
    scaleDtype, pairDtype, at::kShort,    at::kUInt16,        at::kUInt32};

inline c10::ScalarType dtypeOf(const kgen_tensor &tensor) { return dtypes[tensor.type]; }

inline std::optional<kgen_type> typeOf(c10::ScalarType dtype) {
  for (size_t index = 0; index < std::size(dtypes); ++index)
    if (dtypes[index] == dtype)
      return static_cast<kgen_type>(index);
  return std::nullopt;
}

/// After the inputs come the parameters that none of them shows. Then, if it may have no per-token
/// input, the op is told the token count, and if no tensor at all, the device. Last, by keyword,
/// comes whether to write each optional output.
struct Signature {
  explicit Signature(const kgen_kernel &kernel) {
    std::string arguments;
    std::string results;
    auto append = [](std::string &list, const std::string &item) {
      list += (list.empty() ? "" : ", ") + item;
    };
    for (const kgen_tensor &tensor : tensorsOf(kernel)) {
      if (tensor.role == KGEN_OUT) {
        append(results, "Tensor");
        continue;
      }
      bool isOptional = layoutOf(kernel, tensor).is_optional;
      append(arguments, spell(tensor) + (isOptional ? "? " : " ") + tensor.name);
      ++argumentCount;
      takesTokens &= isOptional || tensor.extent != KGEN_PER_TOKEN;
      takesDevice &= isOptional || tensor.extent == KGEN_SCALAR;
      takesTensors |= tensor.extent != KGEN_SCALAR;
    }
    inputCount = argumentCount;
    for (const kgen_parameter &parameter : parametersOf(kernel)) {
      constexpr const char *kinds[] = {"int ", "bool ", "ScalarType ", "float "};
      if (parameter.tensor < 0) {
        append(arguments, std::string(kinds[parameter.kind]) + parameter.name);
        ++argumentCount;
      }
    }
    tokensAt = argumentCount;
    if (takesTokens)
      append(arguments, "SymInt token_count");
    if (takesDevice)
      append(arguments, "Device device");
    argumentCount += takesTokens + takesDevice;
    wishesAt = argumentCount;
    for (const kgen_tensor &tensor : tensorsOf(kernel))
      if (tensor.role == KGEN_OUT && layoutOf(kernel, tensor).is_optional)
        append(arguments, (argumentCount++ == wishesAt ? "*, bool with_" : "bool with_") +
                              std::string(tensor.name) + "=True");
    schema = "(" + arguments + ") -> (" + results + ")";
  }

  std::string schema;
  size_t argumentCount = 0;
  size_t inputCount, tokensAt, wishesAt;
  bool takesTensors = false;
  bool takesTokens = true;
  bool takesDevice = true;

private:
  std::string spell(const kgen_tensor &tensor) const {
    if (tensor.role == KGEN_INOUT)
      return "Tensor(a" + std::to_string(argumentCount) + "!)";
    if (tensor.extent != KGEN_SCALAR)
      return "Tensor";
    return tensor.type == KGEN_BOOL               ? "bool"
           : c10::isFloatingType(dtypeOf(tensor)) ? "float"
                                                  : "int";
  }
};

#define KGEN_CHECK_ARGUMENT(holds, ...)                                                            \
  TORCH_CHECK(holds, "kgen::", kernel.symbol, ": '", tensor.name, "' ", __VA_ARGS__)

inline std::string describeShape(const kgen_tensor &tensor) {
  std::string text = tensor.extent == KGEN_PER_TOKEN ? "T" : tensor.extent == KGEN_TABLE ? "?" : "";
  for (int64_t size : shapeOf(tensor))
    text += (text.empty() ? "" : ", ") + std::to_string(size);
  return "[" + text + "]";
}

inline const char *adviceToMakeDense(const kgen_tensor &tensor) {
  return tensor.role == KGEN_INOUT
             ? "the op updates it in place, so pass a dense copy, and afterwards write that back "
               "with .copy_()"
             : "pass .contiguous()";
}

/// Checks all but the device, the length of a leading run-time axis, and what kgen_infer has
/// checked.
inline void checkTensor(const kgen_kernel &kernel, const kgen_tensor &tensor,
                        const at::Tensor &given) {
  KGEN_CHECK_ARGUMENT(given.scalar_type() == dtypeOf(tensor), "must be ", dtypeOf(tensor),
                      ", but is ", given.scalar_type());
  int64_t leading = tensor.extent == KGEN_SHARED ? 0 : 1;
  bool fits = given.dim() == leading + tensor.rank;
  kgen_layout layout = layoutOf(kernel, tensor);
  for (int64_t axis = 0; fits && !layout.lengths && axis < tensor.rank; ++axis)
    fits = given.sym_size(leading + axis) == tensor.shape[axis];
  KGEN_CHECK_ARGUMENT(fits, "must have the shape ", describeShape(tensor), ", but has ",
                      given.sym_sizes());
  // A traced tensor's strides can still change; the real call checks them.
  if (layout.is_strided || given.is_meta() || given.numel() == 0)
    return;
  int64_t dense = 1;
  bool perToken = tensor.extent == KGEN_PER_TOKEN;
  for (int64_t axis = given.dim() - 1; axis >= perToken; --axis) {
    KGEN_CHECK_ARGUMENT(given.size(axis) == 1 || given.stride(axis) == dense, "must be dense",
                        perToken ? " within a token" : "", ", but has the strides ",
                        given.strides(), ": ", adviceToMakeDense(tensor));
    dense *= given.size(axis);
  }
}

} // namespace v2
} // namespace KGEN_ABI_NAMESPACE
} // namespace kgen::torch_ops
