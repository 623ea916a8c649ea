// A kernel's declarations, as an op's schema and as checks of its arguments.
#pragma once

#include "../kgen/kernel.h"

#include <ATen/core/Tensor.h>
#include <ATen/core/ivalue.h>

#include <cstring>

namespace kgen::torch_ops {
inline namespace KGEN_ABI_NAMESPACE {

inline c10::ArrayRef<kgen_tensor> tensorsOf(const kgen_kernel &kernel) {
  return {kernel.tensors, static_cast<size_t>(kernel.tensor_count)};
}

inline c10::IntArrayRef shapeOf(const kgen_tensor &tensor) {
  return {tensor.shape, static_cast<size_t>(tensor.rank)};
}

inline c10::ScalarType dtypeOf(const kgen_tensor &tensor) {
  // In the order of kgen_type.
  constexpr c10::ScalarType dtypes[] = {at::kFloat,         at::kHalf, at::kBFloat16,
                                        at::kFloat8_e4m3fn, at::kLong, at::kInt,
                                        at::kChar,          at::kByte, at::kBool};
  return dtypes[tensor.type];
}

/// Without a per-token input the op is told the token count, and without any tensor the device.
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
      append(arguments, typeOf(tensor) + " " + tensor.name);
      ++argumentCount;
      takesTokens &= tensor.extent != KGEN_PER_TOKEN;
      takesDevice &= tensor.extent == KGEN_SCALAR;
    }
    if (takesTokens)
      append(arguments, "SymInt token_count");
    if (takesDevice)
      append(arguments, "Device device");
    argumentCount += takesTokens + takesDevice;
    schema = "(" + arguments + ") -> (" + results + ")";
  }

  std::string schema;
  size_t argumentCount = 0;
  bool takesTokens = true;
  bool takesDevice = true;

private:
  std::string typeOf(const kgen_tensor &tensor) const {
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

/// Checks all but the device and the length of a leading run-time axis.
inline void checkTensor(const kgen_kernel &kernel, const kgen_tensor &tensor,
                        const at::Tensor &given) {
  KGEN_CHECK_ARGUMENT(given.scalar_type() == dtypeOf(tensor), "must be ", dtypeOf(tensor),
                      ", but is ", given.scalar_type());
  int64_t leading = tensor.extent == KGEN_SHARED ? 0 : 1;
  bool fits = given.dim() == leading + tensor.rank;
  for (int64_t axis = 0; fits && axis < tensor.rank; ++axis)
    fits = given.sym_size(leading + axis) == tensor.shape[axis];
  KGEN_CHECK_ARGUMENT(fits, "must have the shape ", describeShape(tensor), ", but has ",
                      given.sym_sizes());
  // A traced tensor's strides can still change; the real call checks them.
  if (given.is_meta() || given.numel() == 0)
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

/// A kernel's argument struct.
class Arguments {
public:
  explicit Arguments(const kgen_kernel &served) : kernel(served) {
    words.resize(kernel.args_size / sizeof(int64_t) + 1);
    kgen_args_init(&kernel, words.data());
  }

  const void *data() const { return words.data(); }

  template <typename Value>
  void set(size_t offset, Value value) {
    std::memcpy(reinterpret_cast<char *>(words.data()) + offset, &value, sizeof value);
  }

  void setTensor(const kgen_tensor &tensor, const at::Tensor &given) {
    bool written = tensor.role == KGEN_OUT || tensor.role == KGEN_INOUT;
    set(tensor.offset, written ? given.mutable_data_ptr() : given.const_data_ptr());
    if (tensor.extent == KGEN_TABLE)
      set(tensor.offset + sizeof(void *), given.size(0));
    else if (tensor.extent == KGEN_PER_TOKEN && given.size(0) > 1) // Else its stride is arbitrary.
      set(tensor.offset + sizeof(void *), given.stride(0));
  }

  void setScalar(const kgen_tensor &tensor, const c10::IValue &given) {
    switch (tensor.type) {
    case KGEN_BOOL:
      return set<uint8_t>(tensor.offset, given.toBool());
    case KGEN_I8:
      return setInteger<int8_t>(tensor, given.toInt());
    case KGEN_U8:
      return setInteger<uint8_t>(tensor, given.toInt());
    case KGEN_I32:
      return setInteger<int32_t>(tensor, given.toInt());
    case KGEN_I64:
      return set(tensor.offset, given.toInt());
    default:
      return set(tensor.offset, static_cast<float>(given.toDouble()));
    }
  }

private:
  template <typename Integer>
  void setInteger(const kgen_tensor &tensor, int64_t value) {
    KGEN_CHECK_ARGUMENT(static_cast<Integer>(value) == value, "is ", value, ", which does not fit ",
                        kgen_type_name(tensor.type));
    set(tensor.offset, static_cast<Integer>(value));
  }

  const kgen_kernel &kernel;
  c10::SmallVector<int64_t, 48> words;
};

} // namespace KGEN_ABI_NAMESPACE
} // namespace kgen::torch_ops
