// Serves any kernel as a PyTorch op. Without PyTorch's headers this file is empty, so that all the
// folder's sources can always be built together. Define KGEN_TORCH_XPU to serve Intel GPUs.
#if __has_include(<torch/library.h>) || defined(TORCH_EXTENSION_NAME)

#include "torch_ops/Arguments.h"
#include "torch_ops/NoBackward.h"
#include "torch_ops/PackedWeight.h"
#include "torch_ops/Register.h"
#ifdef KGEN_TORCH_XPU
#include "torch_ops/SyclPlace.h"
#endif

#include <ATen/ops/empty.h>
#include <torch/library.h>

using namespace kgen::torch_ops;

namespace {

/// Calls `action` with the kernel's place on the device, which is current meanwhile.
template <typename Action>
void onDevice(const kgen_kernel &kernel, c10::Device device, Action action) {
  TORCH_CHECK(device.is_cpu() || device.is_cuda() || device.is_xpu(), "kgen: ", device,
              " is not a target");
  c10::DeviceGuard guard(device);
  if (device.is_xpu()) {
#ifdef KGEN_TORCH_XPU
    SyclPlace place(kernel, guard.current_device());
    return action(place);
#else
    TORCH_CHECK(false, "kgen: these ops were built without KGEN_TORCH_XPU, so cannot run on XPU");
#endif
  }
  QueuePlace place(kernel, guard.current_device());
  action(place);
}

at::Tensor emptyBytes(int64_t bytes, c10::Device device) {
  return at::empty({bytes}, at::TensorOptions(device).dtype(at::kByte));
}

class RunOp final : public c10::OperatorKernel {
public:
  explicit RunOp(const kgen_kernel &served) : whole(served), signature(served) {}

  void operator()(const c10::OperatorHandle &, c10::DispatchKeySet, c10::Stack *stack) {
    Values inputs = Values(*stack).slice(stack->size() - signature.argumentCount);
    Arguments arguments(whole);
    const kgen_kernel &kernel = arguments.chooseCase(signature, inputs);
    auto [device, tokens] = checkInputs(kernel, inputs);
    c10::SmallVector<at::Tensor, 8> outputs;
    const c10::IValue *wish = inputs.begin() + signature.wishesAt;
    for (const kgen_tensor &tensor : tensorsOf(kernel)) {
      if (tensor.role != KGEN_OUT)
        continue;
      c10::SymDimVector shape = arguments.shapeIn(kernel, tensor);
      if (tensor.extent == KGEN_PER_TOKEN)
        shape.insert(shape.begin(), tokens);
      bool isWanted = !layoutOf(kernel, tensor).is_optional || wish++->toBool();
      outputs.push_back(at::empty_symint(isWanted ? shape : c10::SymDimVector{0},
                                         at::TensorOptions(device).dtype(dtypeOf(tensor))));
      if (isWanted && !device.is_meta())
        arguments.setTensor(tensor, layoutOf(kernel, tensor), outputs.back());
    }
    if (!device.is_meta())
      launch(kernel, device, tokens.expect_int(), inputs, arguments);
    stack->resize(stack->size() - inputs.size());
    for (at::Tensor &output : outputs)
      stack->emplace_back(std::move(output));
  }

private:
  /// Returns the device and the token count on which the inputs agree.
  std::pair<c10::Device, c10::SymInt> checkInputs(const kgen_kernel &kernel, Values inputs) const {
    std::optional<c10::Device> device;
    std::optional<c10::SymInt> tokens;
    if (signature.takesTokens)
      tokens = inputs[signature.tokensAt].toSymInt();
    if (signature.takesDevice)
      device = inputs[signature.wishesAt - 1].toDevice();
    const c10::IValue *next = inputs.begin();
    for (const kgen_tensor &tensor : tensorsOf(kernel)) {
      if (tensor.role == KGEN_OUT)
        continue;
      const c10::IValue &value = *next++;
      if (tensor.extent == KGEN_SCALAR || !isGiven(kernel, tensor, value))
        continue;
      const at::Tensor &given = value.toTensor();
      if (tensor.role == KGEN_WEIGHT)
        PackedWeight(whole, kernel, tensor).checkShape(given);
      else
        checkTensor(kernel, tensor, given);
      device = device.value_or(given.device());
      // A device that is given by name may lack an index.
      KGEN_CHECK_ARGUMENT(given.device() == *device ||
                              (!device->has_index() && given.device().type() == device->type()),
                          "is on ", given.device(), ", but the tensors before it are on ", *device);
      if (tensor.extent != KGEN_PER_TOKEN)
        continue;
      tokens = tokens.value_or(given.sym_size(0));
      KGEN_CHECK_ARGUMENT(given.sym_size(0).sym_eq(*tokens).expect_true(__FILE__, __LINE__), "has ",
                          given.sym_size(0), " tokens, but the tensors before it have ", *tokens);
    }
    return {*device, *tokens};
  }

  void launch(const kgen_kernel &kernel, c10::Device device, int64_t tokens, Values inputs,
              Arguments &arguments) const {
    onDevice(kernel, device, [&](Place &place) {
      arguments.set(0, tokens);
      const c10::IValue *next = inputs.begin();
      for (const kgen_tensor &tensor : tensorsOf(kernel)) {
        const c10::IValue *input = tensor.role == KGEN_OUT ? nullptr : next++;
        if (!input || !isGiven(kernel, tensor, *input))
          continue;
        if (tensor.role == KGEN_INOUT)
          input->toTensor().unsafeGetTensorImpl()->bump_version();
        if (tensor.extent == KGEN_SCALAR)
          arguments.setScalar(tensor, layoutOf(kernel, tensor), *input);
        else if (tensor.role == KGEN_WEIGHT)
          arguments.set(tensor.offset,
                        PackedWeight(whole, kernel, tensor).open(place, input->toTensor()));
        else
          arguments.setTensor(tensor, layoutOf(kernel, tensor), input->toTensor());
      }
      size_t bytes = 0;
      check(kgen_workspace_size(&kernel, place.variant->target, tokens, &bytes));
      // PyTorch's allocator reuses it only for later work on this stream.
      at::Tensor workspace = bytes ? emptyBytes(static_cast<int64_t>(bytes), device) : at::Tensor();
      arguments.set(kernel.workspace_offset, bytes ? workspace.mutable_data_ptr() : nullptr);
      arguments.set(kernel.workspace_offset + sizeof(void *), bytes);
      place.run(arguments.data());
    });
  }

  const kgen_kernel &whole;
  Signature signature;
};

class PackOp final : public c10::OperatorKernel {
public:
  PackOp(const kgen_kernel &owner, const kgen_tensor &weight)
      : whole(owner), index(&weight - owner.tensors) {}

  void operator()(const c10::OperatorHandle &, c10::DispatchKeySet, c10::Stack *stack) {
    isGiven(whole, whole.tensors[index], stack->back());
    at::Tensor dense = stack->back().toTensor().contiguous();
    const kgen_kernel &kernel = caseFor(dense);
    checkTensor(kernel, kernel.tensors[index], dense);
    PackedWeight weight(whole, kernel, kernel.tensors[index]);
    at::Tensor packed = emptyBytes(weight.bytes(), dense.device());
    for (const kgen_kernel *each : weight.parts)
      if (!dense.is_meta())
        onDevice(*each, dense.device(),
                 [&](Place &place) { weight.pack(place, *each, dense, packed); });
    stack->back() = std::move(packed);
  }

private:
  /// If none has such a weight, the first says what is wrong.
  const kgen_kernel &caseFor(const at::Tensor &dense) const {
    for (const kgen_kernel *each : casesOf(whole))
      if (const kgen_tensor &tensor = each->tensors[index];
          dtypeOf(tensor) == dense.scalar_type() &&
          dense.sym_sizes() == c10::fromIntArrayRefKnownNonNegative(shapeOf(tensor)))
        return *each;
    return *casesOf(whole).front();
  }

  const kgen_kernel &whole;
  ptrdiff_t index;
};

/// Names what would run on a device, such as "cpu:avx2", or gives "" if nothing can.
class VariantOp final : public c10::OperatorKernel {
public:
  explicit VariantOp(const kgen_kernel &served) : kernel(served) {}

  void operator()(const c10::OperatorHandle &, c10::DispatchKeySet, c10::Stack *stack) {
    std::string name;
    try {
      onDevice(*casesOf(kernel).front(), stack->back().toDevice(), [&](Place &place) {
        name = std::string(kgen_target_name(place.variant->target)) + ":" + place.variant->name;
      });
    } catch (const c10::Error &) {
      name.clear();
    }
    stack->back() = name;
  }

private:
  const kgen_kernel &kernel;
};

/// Says which build serves a name, to a library that is loaded later.
class StampOp final : public c10::OperatorKernel {
public:
  explicit StampOp(const kgen_kernel &served) : kernel(served) {}

  void operator()(const c10::OperatorHandle &, c10::DispatchKeySet, c10::Stack *stack) {
    stack->emplace_back(kernel.stamp);
  }

private:
  const kgen_kernel &kernel;
};

/// Takes the place of an op that two libraries define, since a call could mean either.
class AmbiguousOp final : public c10::OperatorKernel {
public:
  explicit AmbiguousOp(std::string why) : message(std::move(why)) {}

  void operator()(const c10::OperatorHandle &, c10::DispatchKeySet, c10::Stack *) {
    TORCH_CHECK(false, message);
  }

private:
  std::string message;
};

template <typename Op, typename... Given>
void implement(torch::Library &library, const std::string &name, c10::DispatchKey key,
               const Given &...given) {
  auto function = torch::CppFunction::makeFromBoxedFunctor(std::make_unique<Op>(given...));
  library.impl(name.c_str(), torch::dispatch(key, std::move(function)));
}

template <typename Op, typename... Given>
void serve(torch::Library &library, const std::string &name, bool takesTensors,
           const Given &...given) {
  if (!takesTensors)
    return implement<Op>(library, name, c10::DispatchKey::CompositeExplicitAutograd, given...);
  for (c10::DispatchKey key : {c10::DispatchKey::CPU, c10::DispatchKey::CUDA, c10::DispatchKey::XPU,
                               c10::DispatchKey::Meta})
    implement<Op>(library, name, key, given...);
}

template <typename Op, typename... Given>
void define(torch::Library &library, const std::string &name, const std::string &signature,
            bool takesTensors, const Given &...given) {
  library.def((name + signature).c_str(), {at::Tag::pt2_compliant_tag});
  serve<Op>(library, name, takesTensors, given...);
}

std::optional<c10::OperatorHandle> findOp(const std::string &name) {
  return c10::Dispatcher::singleton().findSchema({name, ""});
}

std::string stampOfOp(const std::string &name) {
  std::optional<c10::OperatorHandle> op = findOp("kgen_stamp::" + name);
  if (!op)
    return "an earlier library";
  c10::Stack stack;
  op->callBoxed(stack);
  return stack.back().toStringRef();
}

/// Never destroyed, so that the ops stay registered.
torch::Library *openNamespace(const char *name) {
  return new torch::Library(torch::Library::FRAGMENT, name, std::nullopt, __FILE__, __LINE__);
}

} // namespace

KGEN_WEAK bool kgen_torch_register(const kgen_kernel *kernel) try {
  static auto *library = openNamespace("kgen"), *gradients = openNamespace(gradientNamespace),
              *stamps = openNamespace("kgen_stamp");
  kgen_set_notice_handler([](void *, const char *text) { TORCH_WARN("kgen: ", text); }, nullptr);
  std::string name = kernel->symbol;
  if (std::optional<c10::OperatorHandle> taken = findOp("kgen::" + name)) {
    std::string earlier = stampOfOp(name);
    if (earlier == kernel->stamp)
      return true;
    serve<AmbiguousOp>(*library, name, taken->hasKernelForDispatchKey(c10::DispatchKey::CPU),
                       "kgen: two libraries define torch.ops.kgen." + name + ": " + earlier +
                           ", and " + kernel->stamp + ". Build one with --name PREFIX");
    return false;
  }
  define<StampOp>(*stamps, name, "() -> str", false, *kernel);
  Signature signature(*kernel);
  define<RunOp>(*library, name, signature.schema, !signature.takesDevice, *kernel);
  if (signature.takesTensors) {
    define<GradientOp>(*gradients, name, GradientOp::schema, true, *kernel);
    implement<AutogradOp>(*library, name, c10::DispatchKey::Autograd, *kernel);
  }
  define<VariantOp>(*library, name + "_variant", "(Device device) -> str", false, *kernel);
  for (const kgen_tensor &tensor : tensorsOf(*kernel))
    if (tensor.role == KGEN_WEIGHT)
      define<PackOp>(*library, PackedWeight::packOpName(*kernel, tensor),
                     "(Tensor weight) -> Tensor", true, *kernel, tensor);
  return true;
} catch (const std::exception &error) {
  TORCH_WARN("kgen: torch.ops.kgen.", kernel->symbol,
             " was not registered. If another library has "
             "that name, build this one with --name PREFIX. ",
             error.what());
  return false;
}

#endif
