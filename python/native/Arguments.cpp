#include "python/native/Arguments.h"

#include "python/native/Failure.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace kgen::ops {

std::span<const kgen_parameter> parametersOf(const kgen_kernel &kernel) {
  const kgen_family *family = kgen_family_of(&kernel);
  return {family ? family->parameters : nullptr,
          family ? static_cast<size_t>(family->parameter_count) : 0};
}

kgen_layout layoutOf(const kgen_kernel &kernel, size_t tensor) {
  const kgen_family *family = kgen_family_of(&kernel);
  return family ? family->layouts[tensor] : kgen_layout{};
}

Arguments::Arguments(const kgen_kernel &kernel)
    : kernel(kernel), words(kernel.args_size / sizeof(int64_t) + 1) {
  kgen_args_init(&kernel, words.data());
}

void Arguments::setParameter(const kgen_parameter &parameter, Slot value) {
  if (parameter.kind == KGEN_PARAMETER_BOOLEAN)
    return set<int64_t>(parameter.offset, static_cast<uint8_t>(value));
  if (parameter.kind != KGEN_PARAMETER_TYPE)
    return set(parameter.offset, value);
  std::optional<kgen_type> type = typeOfDtype(static_cast<int32_t>(value));
  if (!type)
    fail("{}: {} was built for {}", kernel.name, parameter.name, parameter.built);
  set<int64_t>(parameter.offset, *type);
}

void Arguments::setScalar(const kgen_kernel &chosen, size_t tensor, Slot value) {
  const kgen_tensor &scalar = chosen.tensors[tensor];
  size_t bytes = kgen_type_size(scalar.type);
  auto setInteger = [&]<class Integer>(Integer) {
    auto integer = static_cast<int64_t>(value);
    if (!std::in_range<Integer>(integer))
      fail("{}: '{}' is {}, which does not fit {}", kernel.name, scalar.name, integer,
           kgen_type_name(scalar.type));
    set(scalar.offset, static_cast<Integer>(integer));
  };
  switch (scalar.type) {
  case KGEN_BOOL:
    set(scalar.offset, static_cast<uint8_t>(value));
    break;
  case KGEN_I8:
    setInteger(int8_t{});
    break;
  case KGEN_U8:
    setInteger(uint8_t{});
    break;
  case KGEN_I16:
    setInteger(int16_t{});
    break;
  case KGEN_U16:
    setInteger(uint16_t{});
    break;
  case KGEN_I32:
    setInteger(int32_t{});
    break;
  case KGEN_U32:
    setInteger(uint32_t{});
    break;
  case KGEN_I64:
    setInteger(int64_t{});
    break;
  default:
    bytes = sizeof(float);
    set(scalar.offset, static_cast<float>(std::bit_cast<double>(value)));
  }
  if (layoutOf(chosen, tensor).is_optional)
    set<uint8_t>(scalar.offset + bytes, 1);
}

const kgen_kernel &Arguments::chooseCase(std::span<const kgen_tensor_query> tensors) {
  const kgen_kernel *chosen = &kernel;
  if (!parametersOf(kernel).empty())
    check(kgen_infer(&kernel, tensors.data(), tensors.size(), words.data(), &chosen));
  return *chosen;
}

kgen_tensor_query Arguments::describe(const kgen_kernel &chosen, size_t tensor) const {
  const kgen_tensor &declared = chosen.tensors[tensor];
  kgen_tensor_query found = {declared.name, declared.type, declared.rank, {}};
  std::copy_n(declared.shape, declared.rank, found.shape);
  if (layoutOf(chosen, tensor).lengths)
    check(kgen_shape(&chosen, static_cast<int32_t>(tensor), data(), &found));
  return found;
}

} // namespace kgen::ops
