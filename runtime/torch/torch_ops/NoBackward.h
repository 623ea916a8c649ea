// The ops have no derivative. Left to itself, PyTorch would take an `inout` as unchanged and an
// `out` as a constant. Here each gets a history that fails when a backward pass reaches it.
#pragma once

#include "Signature.h"

#include <ATen/core/dispatch/Dispatcher.h>
#include <torch/csrc/autograd/VariableTypeUtils.h>
#include <torch/csrc/autograd/custom_function.h>

namespace kgen::torch_ops {
inline namespace KGEN_ABI_NAMESPACE {
inline namespace v2 {

/// Holds one GradientOp for each kernel, under the kernel's name.
inline constexpr char gradientNamespace[] = "kgen_gradient";

/// Fails on any real device. It is an op because torch.compile traces the backward pass along with
/// the forward one, which must still work.
class GradientOp final : public c10::OperatorKernel {
public:
  static constexpr char schema[] = "(Tensor gradient) -> Tensor";

  explicit GradientOp(const kgen_kernel &served) : kernel(served) {}

  void operator()(const c10::OperatorHandle &, c10::DispatchKeySet, c10::Stack *stack) {
    const at::Tensor &gradient = stack->back().toTensor();
    TORCH_CHECK_NOT_IMPLEMENTED(gradient.is_meta(), "kgen::", kernel.symbol,
                                " has no backward, so no gradient can pass through it");
    stack->back() = gradient.new_empty({}, gradient.options().dtype(at::kFloat));
  }

private:
  const kgen_kernel &kernel;
};

/// Makes `written` depend on `sources`, in place.
struct NoBackward : torch::autograd::Function<NoBackward> {
  using Context = torch::autograd::AutogradContext;

  static at::Tensor forward(Context *context, const at::Tensor &written, at::TensorList sources,
                            const char *symbol) {
    context->mark_dirty({written});
    std::vector<c10::IValue> shapes = {written.sym_sizes()};
    for (const at::Tensor &source : sources)
      shapes.emplace_back(source.sym_sizes());
    context->saved_data["shapes"] = c10::ivalue::Tuple::create(std::move(shapes));
    context->saved_data["op"] = std::string(gradientNamespace) + "::" + symbol;
    return written;
  }

  static std::vector<at::Tensor> backward(Context *context, std::vector<at::Tensor> gradients) {
    c10::Stack stack = {std::move(gradients[0])};
    c10::Dispatcher::singleton()
        .findSchemaOrThrow(context->saved_data["op"].toStringRef().c_str(), "")
        .callBoxed(stack);
    std::vector<at::Tensor> results;
    for (const c10::IValue &shape : context->saved_data["shapes"].toTupleRef().elements())
      results.push_back(stack[0].toTensor().expand_symint(shape.toSymIntVector()));
    results.emplace_back(); // For `symbol`.
    return results;
  }
};

/// A kernel's op, as autograd sees it.
class AutogradOp final : public c10::OperatorKernel {
public:
  explicit AutogradOp(const kgen_kernel &served)
      : kernel(served), argumentCount(Signature(served).argumentCount) {}

  void operator()(const c10::OperatorHandle &op, c10::DispatchKeySet keys, c10::Stack *stack) {
    size_t first = stack->size() - argumentCount;
    std::vector<at::Tensor> sources, written;
    forEachTensor(&(*stack)[first], [&](const kgen_tensor &tensor, const at::Tensor &given) {
      KGEN_CHECK_ARGUMENT(!given._fw_grad(/*level=*/0).defined(),
                          "has a forward-mode tangent, but the op has no derivative");
      if (given.requires_grad() && c10::GradMode::is_enabled())
        sources.push_back(given);
    });
    if (!sources.empty())
      forEachTensor(&(*stack)[first], [&](const kgen_tensor &tensor, const at::Tensor &given) {
        if (tensor.role == KGEN_INOUT && given.is_floating_point()) {
          torch::autograd::check_inplace(given, /*requires_grad=*/true);
          written.push_back(given);
        }
      });
    {
      at::AutoDispatchBelowAutograd below;
      op.redispatchBoxed(keys & c10::after_autograd_keyset, stack);
    }
    if (sources.empty())
      return;
    for (const c10::IValue &output : c10::ArrayRef<c10::IValue>(*stack).slice(first))
      if (output.toTensor().is_floating_point())
        written.push_back(output.toTensor());
    for (const at::Tensor &tensor : written)
      NoBackward::apply(tensor, at::TensorList(sources), kernel.symbol);
  }

private:
  template <typename Visit>
  void forEachTensor(const c10::IValue *input, Visit visit) const {
    for (const kgen_tensor &tensor : tensorsOf(kernel)) {
      if (tensor.role == KGEN_OUT)
        continue;
      if (input->isTensor() && input->toTensor().defined())
        visit(tensor, input->toTensor());
      ++input;
    }
  }

  const kgen_kernel &kernel;
  size_t argumentCount;
};

} // namespace v2
} // namespace KGEN_ABI_NAMESPACE
} // namespace kgen::torch_ops
