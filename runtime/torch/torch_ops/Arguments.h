// A kernel's argument struct, filled from an op's arguments.
#pragma once

#include "Place.h"
#include "Signature.h"

#include <cstring>
#include <utility>

namespace kgen::torch_ops {
inline namespace KGEN_ABI_NAMESPACE {
inline namespace v2 {

using Values = c10::ArrayRef<c10::IValue>;

/// Fails if a tensor that is not optional is None.
inline bool isGiven(const kgen_kernel &kernel, const kgen_tensor &tensor,
                    const c10::IValue &value) {
  bool isNone = value.isNone() || (value.isTensor() && !value.toTensor().defined());
  KGEN_CHECK_ARGUMENT(!isNone || layoutOf(kernel, tensor).is_optional,
                      "must be a tensor, not None");
  return !isNone;
}

class Arguments {
public:
  explicit Arguments(const kgen_kernel &served) : kernel(served) {
    words.resize(kernel.args_size / sizeof(int64_t) + 1);
    kgen_args_init(&kernel, words.data());
  }

  const void *data() const { return words.data(); }

  /// Sets the parameters, and gives the case that serves them.
  const kgen_kernel &chooseCase(const Signature &signature, Values values) {
    if (parametersOf(kernel).empty())
      return kernel;
    c10::SmallVector<kgen_tensor_query, 16> queries;
    const c10::IValue *next = values.begin();
    for (const kgen_tensor &tensor : tensorsOf(kernel))
      if (const c10::IValue *value = tensor.role == KGEN_OUT ? nullptr : next++;
          value && tensor.role != KGEN_WEIGHT && tensor.extent != KGEN_SCALAR &&
          isGiven(kernel, tensor, *value))
        queries.push_back(queryOf(tensor, value->toTensor()));
    next = values.begin() + signature.inputCount;
    for (const kgen_parameter &parameter : parametersOf(kernel))
      if (parameter.tensor < 0)
        setParameter(parameter, *next++);
    const kgen_kernel *chosen = nullptr;
    check(kgen_infer(&kernel, queries.data(), queries.size(), words.data(), &chosen));
    return *chosen;
  }

  /// Without T.
  c10::SymDimVector shapeIn(const kgen_kernel &chosen, const kgen_tensor &tensor) const {
    if (!layoutOf(chosen, tensor).lengths)
      return {shapeOf(tensor).begin(), shapeOf(tensor).end()};
    kgen_tensor_query found;
    check(kgen_shape(&chosen, static_cast<int32_t>(&tensor - chosen.tensors), data(), &found));
    return {found.shape, found.shape + found.rank};
  }

  template <typename Value>
  void set(size_t offset, Value value) {
    std::memcpy(reinterpret_cast<char *>(words.data()) + offset, &value, sizeof value);
  }

  void setTensor(const kgen_tensor &tensor, kgen_layout layout, const at::Tensor &given) {
    bool written = tensor.role == KGEN_OUT || tensor.role == KGEN_INOUT;
    set(tensor.offset, written ? given.mutable_data_ptr() : given.const_data_ptr());
    size_t offset = tensor.offset + sizeof(void *);
    if (tensor.extent == KGEN_TABLE)
      set(std::exchange(offset, offset + sizeof(int64_t)), given.size(0));
    if (layout.is_strided)
      for (int64_t stride : given.strides())
        set(std::exchange(offset, offset + sizeof(int64_t)), stride);
    else if (tensor.extent == KGEN_PER_TOKEN && given.size(0) > 1) // Else its stride is arbitrary.
      set(offset, given.stride(0));
  }

  void setScalar(const kgen_tensor &tensor, kgen_layout layout, const c10::IValue &given) {
    if (layout.is_optional)
      set<uint8_t>(tensor.offset + (c10::isFloatingType(dtypeOf(tensor))
                                        ? sizeof(float)
                                        : kgen_type_size(tensor.type)),
                   1);
    switch (tensor.type) {
    case KGEN_BOOL:
      return set<uint8_t>(tensor.offset, given.toBool());
    case KGEN_I8:
      return setInteger<int8_t>(tensor, given.toInt());
    case KGEN_U8:
      return setInteger<uint8_t>(tensor, given.toInt());
    case KGEN_I16:
      return setInteger<int16_t>(tensor, given.toInt());
    case KGEN_U16:
      return setInteger<uint16_t>(tensor, given.toInt());
    case KGEN_U32:
      return setInteger<uint32_t>(tensor, given.toInt());
    case KGEN_I32:
      return setInteger<int32_t>(tensor, given.toInt());
    case KGEN_I64:
      return set(tensor.offset, given.toInt());
    default:
      return set(tensor.offset, static_cast<float>(given.toDouble()));
    }
  }

private:
  /// Under torch.compile, this ties the graph to those sizes.
  kgen_tensor_query queryOf(const kgen_tensor &tensor, const at::Tensor &given) const {
    int64_t leading = tensor.extent == KGEN_SHARED ? 0 : 1;
    std::optional<kgen_type> type = typeOf(given.scalar_type());
    KGEN_CHECK_ARGUMENT(type, "is ", given.scalar_type(), ", which no spec can have");
    KGEN_CHECK_ARGUMENT(given.dim() == leading + tensor.rank, "must have ", leading + tensor.rank,
                        " axes, but has the shape ", given.sym_sizes());
    kgen_tensor_query query = {
        tensor.name, dtypeOf(tensor) == given.scalar_type() ? tensor.type : *type, tensor.rank, {}};
    for (int64_t axis = 0; axis < tensor.rank; ++axis)
      query.shape[axis] = given.sym_size(leading + axis).guard_int(__FILE__, __LINE__);
    return query;
  }

  void setParameter(const kgen_parameter &parameter, const c10::IValue &given) {
    if (parameter.kind == KGEN_PARAMETER_FLOAT)
      return set(parameter.offset, given.toDouble());
    if (parameter.kind != KGEN_PARAMETER_TYPE)
      return set<int64_t>(parameter.offset, given.isBool() ? given.toBool() : given.toInt());
    std::optional<kgen_type> type = typeOf(given.toScalarType());
    TORCH_CHECK(type, "kgen::", kernel.symbol, ": ", parameter.name, " is ", given.toScalarType(),
                ", but was built for ", parameter.built);
    set<int64_t>(parameter.offset, *type);
  }

  template <typename Integer>
  void setInteger(const kgen_tensor &tensor, int64_t value) {
    KGEN_CHECK_ARGUMENT(static_cast<Integer>(value) == value, "is ", value, ", which does not fit ",
                        kgen_type_name(tensor.type));
    set(tensor.offset, static_cast<Integer>(value));
  }

  const kgen_kernel &kernel;
  c10::SmallVector<int64_t, 48> words;
};

} // namespace v2
} // namespace KGEN_ABI_NAMESPACE
} // namespace kgen::torch_ops
