// The order of an op's arguments: the inputs, the parameters that no input shows, the token count
// and the device where no input shows them, and then the outputs or whether to make them.
#pragma once

#include "python/native/Torch.h"

#include <vector>

namespace kgen::ops {

struct Argument {
  enum class Kind : uint8_t { Tensor, Scalar, Parameter, Tokens, Device, Wish, Identity, Version };
  Kind kind;
  size_t index = 0; ///< Of the kernel's tensor or parameter.
  bool isOptional = false;
};

struct Signature {
  /// One that `takesOutputs` is the `.out` overload.
  Signature(const kgen_kernel &kernel, bool takesOutputs);

  /// Such as "(Tensor x, float eps) -> (Tensor)". With `isNative`, each weight's state comes last.
  std::string schema(bool isNative) const;

  const kgen_kernel &kernel;
  bool takesOutputs;
  std::vector<Argument> arguments;

private:
  std::string spell(const Argument &argument) const;
};

} // namespace kgen::ops
