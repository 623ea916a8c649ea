#include "python/native/Signature.h"

#include "python/native/Arguments.h"
#include "python/native/Failure.h"

#include "llvm/ADT/STLExtras.h"

namespace kgen::ops {
namespace {

using Kind = Argument::Kind;

bool isFloat(kgen_type type) {
  return type <= KGEN_F8E4M3 || (type >= KGEN_F8E5M2 && type <= KGEN_F4E2M1);
}

} // namespace

Signature::Signature(const kgen_kernel &kernel, bool takesOutputs)
    : kernel(kernel), takesOutputs(takesOutputs) {
  bool showsTokens = false, showsDevice = false;
  std::vector<Argument> last, states;
  for (auto [index, tensor] : llvm::enumerate(tensorsOf(kernel))) {
    bool isOptional = layoutOf(kernel, index).is_optional;
    if (tensor.role == KGEN_OUT && !takesOutputs) {
      if (isOptional)
        last.push_back({Kind::Wish, index});
      continue;
    }
    (tensor.role == KGEN_OUT ? last : arguments)
        .push_back({tensor.extent == KGEN_SCALAR ? Kind::Scalar : Kind::Tensor, index, isOptional});
    showsTokens |= !isOptional && tensor.extent == KGEN_PER_TOKEN;
    showsDevice |= !isOptional && tensor.extent != KGEN_SCALAR;
    if (tensor.role == KGEN_WEIGHT)
      states.insert(states.end(), {{Kind::Identity, index}, {Kind::Version, index}});
  }
  for (auto [index, parameter] : llvm::enumerate(parametersOf(kernel)))
    if (parameter.tensor < 0)
      arguments.push_back({Kind::Parameter, index, true});
  if (!showsTokens)
    arguments.push_back({Kind::Tokens});
  if (!showsDevice)
    arguments.push_back({Kind::Device});
  llvm::append_range(arguments, last);
  llvm::append_range(arguments, states);
}

std::string Signature::spell(const Argument &argument) const {
  const char *mark = argument.isOptional ? "?" : "";
  if (argument.kind == Kind::Parameter) {
    constexpr const char *kinds[] = {"int", "bool", "ScalarType", "float"};
    const kgen_parameter &parameter = parametersOf(kernel)[argument.index];
    return fmt::format("{}? {}", kinds[parameter.kind], parameter.name);
  }
  const kgen_tensor &tensor = kernel.tensors[argument.index];
  switch (argument.kind) {
  case Kind::Tensor:
    return tensor.role == KGEN_OUT || tensor.role == KGEN_INOUT
               ? fmt::format("Tensor(a{}!){} {}", argument.index, mark, tensor.name)
               : fmt::format("Tensor{} {}", mark, tensor.name);
  case Kind::Scalar:
    return fmt::format("{}{} {}",
                       tensor.type == KGEN_BOOL ? "bool"
                       : isFloat(tensor.type)   ? "float"
                                                : "int",
                       mark, tensor.name);
  case Kind::Tokens:
    return "SymInt token_count";
  case Kind::Device:
    return "Device device";
  case Kind::Wish:
    return fmt::format("bool with_{}=True", tensor.name);
  default:
    return fmt::format("int {}_{}", argument.kind == Kind::Identity ? "identity_of" : "version_of",
                       tensor.name);
  }
}

std::string Signature::schema(bool isNative) const {
  std::vector<std::string> positional, keywords, results;
  // Only what no required argument follows can have a default.
  bool canDefault = true;
  for (const Argument &argument : llvm::reverse(arguments)) {
    bool isState = argument.kind == Kind::Identity || argument.kind == Kind::Version;
    if (isState && !isNative)
      continue;
    bool isKeyword =
        isState || argument.kind == Kind::Wish ||
        (argument.kind == Kind::Tensor && kernel.tensors[argument.index].role == KGEN_OUT);
    canDefault &= isKeyword || argument.isOptional;
    std::vector<std::string> &list = isKeyword ? keywords : positional;
    list.insert(list.begin(), spell(argument) + (argument.isOptional && canDefault ? "=None" : ""));
  }
  if (!keywords.empty())
    positional.push_back(fmt::format("*, {}", fmt::join(keywords, ", ")));
  for (const kgen_tensor &tensor : tensorsOf(kernel))
    if (tensor.role == KGEN_OUT && !takesOutputs)
      results.emplace_back("Tensor");
  return fmt::format("({}) -> ({})", fmt::join(positional, ", "), fmt::join(results, ", "));
}

} // namespace kgen::ops
