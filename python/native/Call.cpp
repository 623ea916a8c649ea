#include "python/native/Call.h"

#include "python/native/Arguments.h"
#include "python/native/Failure.h"
#include "python/native/Weights.h"

#include "llvm/ADT/STLExtras.h"

#include <algorithm>
#include <numeric>

namespace kgen::ops {
namespace {

using Kind = Argument::Kind;
using Axes = std::span<const int64_t>;

int64_t productOf(Axes sizes) {
  return std::accumulate(sizes.begin(), sizes.end(), int64_t{1}, std::multiplies());
}

/// What the call has for one of the kernel's tensors.
struct Operand {
  Tensor tensor;
  Tensor standIn; ///< A dense copy, of a view that the kernel cannot address.
  std::optional<Slot> scalar;
  bool isWanted = true;
  WeightState state;
  Tensor packed;
};

class Call {
public:
  explicit Call(const Signature &signature)
      : signature(signature), whole(signature.kernel), arguments(whole),
        operands(whole.tensor_count) {}

  void run(Slot *stack) {
    take(stack);
    const kgen_kernel &kernel = arguments.chooseCase(survey());
    Place place(kernel, *device);
    arguments.set(0, productOf(*leading));
    for (size_t index = 0; index < operands.size(); ++index)
      bind(place, index);
    size_t bytes = 0;
    check(kgen_workspace_size(&kernel, place.variant->target, productOf(*leading), &bytes));
    // PyTorch's allocator reuses it only for later work on this stream.
    Tensor workspace =
        bytes ? Tensor::empty({{static_cast<int64_t>(bytes)}}, KGEN_U8, *device) : Tensor();
    arguments.set(kernel.workspace_offset, bytes ? workspace.data() : nullptr);
    arguments.set(kernel.workspace_offset + sizeof(void *), bytes);
    place.run(arguments.data());
    for (auto [declared, operand] : llvm::zip(tensorsOf(kernel), operands)) {
      if (operand.standIn && declared.role != KGEN_IN)
        operand.tensor.copyFrom(operand.standIn);
      if (declared.role == KGEN_OUT && !signature.takesOutputs)
        *stack++ = (operand.tensor ? std::move(operand.tensor)
                                   : Tensor::empty({{0}}, declared.type, *device))
                       .release();
    }
  }

private:
  template <class... Values>
  [[noreturn]] void refuse(size_t index, fmt::format_string<Values...> format,
                           Values &&...values) const {
    fail("{}: '{}' {}", whole.name, whole.tensors[index].name,
         fmt::format(format, std::forward<Values>(values)...));
  }

  /// Owns every tensor before anything can be refused.
  void take(const Slot *stack) {
    llvm::SmallVector<std::pair<size_t, Slot>, 8> parameters;
    for (const Argument &argument : signature.arguments) {
      std::optional<Slot> value = argument.isOptional ? unbox(*stack) : *stack;
      ++stack;
      if (!value)
        continue;
      switch (argument.kind) {
      case Kind::Tensor:
        operands[argument.index].tensor = Tensor(*value);
        break;
      case Kind::Scalar:
        operands[argument.index].scalar = value;
        break;
      case Kind::Parameter:
        parameters.emplace_back(argument.index, *value);
        break;
      case Kind::Tokens:
        tokenCount = static_cast<int64_t>(*value);
        leading = {&tokenCount, 1};
        break;
      case Kind::Device:
        device = Device::of(*value);
        break;
      case Kind::Wish:
        operands[argument.index].isWanted = static_cast<uint8_t>(*value);
        break;
      case Kind::Identity:
        operands[argument.index].state.identity = static_cast<int64_t>(*value);
        break;
      case Kind::Version:
        operands[argument.index].state.version = static_cast<int64_t>(*value);
        break;
      }
    }
    if (tokenCount < 0)
      fail("{}: token_count is {}", whole.name, tokenCount);
    for (auto [index, value] : parameters)
      arguments.setParameter(parametersOf(whole)[index], value);
  }

  /// Finds the device and the leading axes, and says what each tensor is like within a token.
  llvm::SmallVector<kgen_tensor_query, 16> survey() {
    llvm::SmallVector<kgen_tensor_query, 16> queries;
    for (auto [index, declared, operand] : llvm::enumerate(tensorsOf(whole), operands)) {
      const Tensor &given = operand.tensor;
      if (!given && (declared.role != KGEN_OUT || signature.takesOutputs) &&
          declared.extent != KGEN_SCALAR && !layoutOf(whole, index).is_optional)
        refuse(index, "must be a tensor, not None");
      if (!given)
        continue;
      auto rank = static_cast<size_t>(declared.rank);
      size_t least = rank + (declared.extent == KGEN_TABLE);
      if (declared.extent == KGEN_PER_TOKEN ? given.sizes.size() < least
                                            : given.sizes.size() != least)
        refuse(index, "must have {} axes{}, but has the shape {}", least,
               declared.extent == KGEN_PER_TOKEN ? " after those of its tokens" : "", given.sizes);
      if (!given.type)
        refuse(index, "has a type that no spec can have");
      device = device.value_or(given.device);
      if (given.device != *device)
        refuse(index, "is on {}, but the tensors before it are on {}", given.device.name(),
               device->name());
      if (declared.extent == KGEN_PER_TOKEN)
        addLeading(index, given.sizes.first(given.sizes.size() - rank));
      queries.push_back({declared.name, *given.type, declared.rank, {}});
      std::ranges::copy(given.sizes.last(rank), queries.back().shape);
    }
    return queries;
  }

  /// [B, S] goes with [B * S], but not with [S, B], which is sure to be a mistake.
  void addLeading(size_t index, Axes own) {
    leading = leading.value_or(own);
    bool isFlat = own.size() <= 1 || leading->size() <= 1;
    if (isFlat ? productOf(own) != productOf(*leading) : !std::ranges::equal(own, *leading))
      refuse(index, "has the tokens {}, but the tensors before it have {}", own, *leading);
  }

  void bind(const Place &place, size_t index) {
    const kgen_kernel &kernel = place.kernel;
    const kgen_tensor &declared = kernel.tensors[index];
    Operand &operand = operands[index];
    if (operand.scalar)
      arguments.setScalar(kernel, index, *operand.scalar);
    bool isMade = declared.role == KGEN_OUT && !signature.takesOutputs && operand.isWanted;
    if (!operand.tensor && !isMade)
      return;
    kgen_tensor_query expected = arguments.describe(kernel, index);
    Axes shape(expected.shape, expected.rank);
    if (isMade) {
      Sizes sizes(shape.begin(), shape.end());
      if (declared.extent == KGEN_PER_TOKEN)
        sizes.insert(sizes.begin(), leading->begin(), leading->end());
      operand.tensor = Tensor::empty(sizes, declared.type, *device);
    }
    const Tensor &given = operand.tensor;
    if (given.type != declared.type)
      refuse(index, "must be {}, but is {}", kgen_type_name(declared.type),
             kgen_type_name(*given.type));
    if (!std::ranges::equal(given.sizes.last(shape.size()), shape))
      refuse(index, "must end in the axes {}, but has the shape {}", shape, given.sizes);
    if (declared.role == KGEN_WEIGHT) {
      PackedWeight weight = packOnce(place, static_cast<int32_t>(index), given, operand.state);
      operand.packed = std::move(weight.temporary);
      return arguments.set(declared.offset, weight.packed);
    }
    bool isStrided = layoutOf(kernel, index).is_strided;
    if (point(declared, isStrided, given))
      return;
    if (declared.role != KGEN_IN &&
        llvm::any_of(llvm::zip(given.sizes, given.strides),
                     [](auto axis) { return std::get<0>(axis) > 1 && std::get<1>(axis) == 0; }))
      refuse(index, "is written, but several of its elements are the same memory");
    operand.standIn = Tensor::empty(given.sizes, declared.type, *device);
    if (declared.role != KGEN_OUT)
      operand.standIn.copyFrom(given);
    point(declared, isStrided, operand.standIn);
  }

  /// Returns false if the kernel cannot address the tensor where it lies.
  bool point(const kgen_tensor &declared, bool isStrided, const Tensor &given) {
    size_t outer = given.sizes.size() - declared.rank;
    int64_t row = productOf(given.sizes.subspan(outer));
    std::optional<int64_t> step =
        productOf(given.sizes) == 0 ? row : foldedStride(given, 0, outer, row);
    bool isDense = step && (declared.extent == KGEN_PER_TOKEN ? *step >= row : *step == row) &&
                   foldedStride(given, outer, given.sizes.size(), 1) == 1;
    if (!(isStrided ? step.has_value() : isDense) && productOf(given.sizes) > 0)
      return false;
    size_t offset = declared.offset;
    auto append = [&](auto value) {
      arguments.set(std::exchange(offset, offset + sizeof value), value);
    };
    append(given.data());
    if (declared.extent == KGEN_TABLE)
      append(given.sizes[0]);
    if (declared.extent == KGEN_PER_TOKEN || (isStrided && declared.extent == KGEN_TABLE))
      append(*step);
    if (isStrided)
      llvm::for_each(given.strides.subspan(outer), append);
    return true;
  }

  const Signature &signature;
  const kgen_kernel &whole;
  Arguments arguments;
  llvm::SmallVector<Operand, 12> operands;
  std::optional<Device> device;
  std::optional<Axes> leading; ///< The axes that fold into T.
  int64_t tokenCount = 0;
};

} // namespace

void call(const Signature &signature, Slot *stack) { Call(signature).run(stack); }

} // namespace kgen::ops
