#include "compiler/tensors/Binding.h"

#include "compiler/support/Error.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>

namespace kgen {
namespace {

using row::Extent;

bool hasLeadingAxis(row::TensorAttr tensor) {
  return tensor.getExtent() == Extent::PerToken || tensor.getExtent() == Extent::Table;
}

/// As the spec declares it: "bf16[T, 256]".
std::string spell(row::TensorAttr tensor) {
  std::string type = row::stringifyStorage(tensor.getStorage()).str();
  std::vector<std::string> axes;
  if (hasLeadingAxis(tensor))
    axes.emplace_back(tensor.getExtent() == Extent::PerToken ? "T" : "?");
  for (int64_t size : tensor.getShape().asArrayRef())
    axes.push_back(std::to_string(size));
  return axes.empty() ? "a scalar " + type : fmt::format("{}[{}]", type, fmt::join(axes, ", "));
}

const HostTensor &find(const TensorFile &file, row::KernelOp kernel, row::TensorAttr tensor) {
  constexpr size_t mostListed = 12;
  std::string name = tensor.getName().str();
  if (auto found = file.tensors.find(name); found != file.tensors.end())
    return found->second;
  if (auto found = file.unsupported.find(name); found != file.unsupported.end())
    throw InputError(fmt::format("{}: tensor '{}' has the unsupported dtype {}; {} takes {}",
                                 file.name, name, found->second, kernel.getKernelName().str(),
                                 spell(tensor)));
  auto names = llvm::to_vector_of<std::string>(llvm::make_first_range(file.tensors));
  if (names.size() > mostListed) {
    names.resize(mostListed);
    names.back() = "...";
  }
  throw InputError(
      fmt::format("{}: tensor '{}' is missing; {} takes it as {}, and the file holds {}", file.name,
                  name, kernel.getKernelName().str(), spell(tensor),
                  names.empty() ? "no tensor" : llvm::join(names, ", ")));
}

std::optional<HostTensor> convertExactly(const HostTensor &given, ElementType type) {
  HostTensor converted = given.convertedTo(type);
  bool integers = !isFloat(type) && !isFloat(given.type());
  for (int64_t i = 0, size = given.size(); i < size; ++i) {
    double before = given.getFloat(i), after = converted.getFloat(i);
    if (integers ? given.getInteger(i) != converted.getInteger(i)
                 : before != after && !(std::isnan(before) && std::isnan(after)))
      return std::nullopt;
  }
  return converted;
}

HostTensor conform(const TensorFile &file, row::KernelOp kernel, row::TensorAttr tensor,
                   const BindOptions &options) {
  const HostTensor &given = find(file, kernel, tensor);
  auto mismatch = [&](std::string_view what, std::string_view help) {
    return InputError(fmt::format("{}: tensor '{}' has the wrong {}: it is {}, but {} takes {}{}",
                                  file.name, tensor.getName().str(), what, given.describe(),
                                  kernel.getKernelName().str(), spell(tensor), help));
  };
  std::vector<int64_t> shape = fullShape(tensor, given.shape().empty() ? 0 : given.shape().front());
  // Frameworks save a lone number with shape [] or [1], as they please.
  bool isLoneNumber = !hasLeadingAxis(tensor) && tensor.getElementCount() == 1 && given.size() == 1;
  if (given.shape() != shape && !isLoneNumber)
    throw mismatch("shape", "");
  ElementType type = elementTypeOf(tensor.getStorage());
  if (given.type() == type)
    return given.reshaped(shape);
  if (!options.convertExactly)
    throw mismatch("dtype", "; convert it, or set the spec's type parameter with -D");
  if (std::optional<HostTensor> converted = convertExactly(given, type))
    return converted->reshaped(shape);
  throw mismatch("dtype", ", which cannot hold its values exactly");
}

int64_t tokensOfOutputs(row::KernelOp kernel, const TensorFile &file) {
  for (row::TensorAttr tensor : kernel.getDeclarations()) {
    auto found = file.tensors.find(tensor.getName().getValue());
    if (tensor.isWritten() && tensor.getExtent() == Extent::PerToken &&
        found != file.tensors.end() && !found->second.shape().empty() &&
        found->second.shape() == fullShape(tensor, found->second.shape().front()))
      return found->second.shape().front();
  }
  return 1;
}

} // namespace

std::vector<int64_t> fullShape(row::TensorAttr tensor, int64_t leading) {
  std::vector<int64_t> shape = tensor.getShape().asArrayRef();
  if (hasLeadingAxis(tensor))
    shape.insert(shape.begin(), leading);
  return shape;
}

KernelInputs bindInputs(row::KernelOp kernel, const TensorFile &file, const BindOptions &options) {
  KernelInputs inputs;
  std::string firstPerToken;
  for (row::TensorAttr tensor : kernel.getDeclarations()) {
    std::string name = tensor.getName().str();
    if (tensor.getRole() == row::Role::Out ||
        (tensor.isOptional() && !file.tensors.contains(name) && !file.unsupported.contains(name)))
      continue;
    const HostTensor &bound = inputs.tensors[name] = conform(file, kernel, tensor, options);
    if (tensor.getExtent() != Extent::PerToken)
      continue;
    if (firstPerToken.empty()) {
      firstPerToken = name;
      inputs.tokens = bound.shape().front();
    } else if (bound.shape().front() != inputs.tokens) {
      throw InputError(fmt::format("{}: tensor '{}' has {} tokens, but '{}' has {}", file.name,
                                   name, bound.shape().front(), firstPerToken, inputs.tokens));
    }
  }
  if (firstPerToken.empty())
    inputs.tokens = options.tokens.value_or(tokensOfOutputs(kernel, file));
  return inputs;
}

TensorMap allocateOutputs(row::KernelOp kernel, const KernelInputs &inputs) {
  TensorMap outputs;
  for (row::TensorAttr tensor : kernel.getDeclarations()) {
    std::string name = tensor.getName().str();
    if (!inputs.has(tensor))
      continue;
    if (tensor.getRole() == row::Role::Out)
      outputs[name] = HostTensor(tensor.getStorage(), fullShape(tensor, inputs.tokens));
    else if (tensor.getRole() == row::Role::InOut)
      outputs[name] = inputs.tensors.at(name).clone();
  }
  return outputs;
}

} // namespace kgen
