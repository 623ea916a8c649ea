#include "tools/execute/Executor.h"

#include "compiler/support/Error.h"
#include "runtime/core/Device.h"
#include "tools/execute/FencedArray.h"
#include "tools/execute/HostCode.h"

#include <deque>

namespace kgen {

using runtime::secondField;
using runtime::writeAt;

namespace {

/// Otherwise the device may refuse it, and well run another variant.
bool mustLoad(const kgen_variant &variant, kgen_device *device) {
  if (variant.target == KGEN_XPU)
    return runtime::Device::of(device)->checkHardware(variant) == KGEN_OK;
  return variant.requirement == KGEN_NEEDS_NOTHING;
}

} // namespace

struct Executor::State {
  class Call;

  State(const CompiledKernel &compiled, std::shared_ptr<Platform> opened)
      : compiled(compiled), descriptor(compiled), platform(std::move(opened)),
        device(platform->openDevice(), kgen_device_close) {}

  const kgen_kernel &kernel() const { return descriptor.kernel(); }
  size_t variantIndex() const { return variant - kernel().variants; }

  const kgen_plan *forcedPlan(const RunOptions &options) const {
    if (options.plan && std::cmp_greater_equal(*options.plan, variant->plan_count))
      throw InputError(fmt::format("the {} variant of {} has no plan {}", variant->name,
                                   compiled.name, *options.plan));
    return options.plan ? &variant->plans[*options.plan] : nullptr;
  }

  const CompiledKernel &compiled;
  Descriptor descriptor;
  std::shared_ptr<Platform> platform;
  std::unique_ptr<kgen_device, decltype(&kgen_device_close)> device;
  const kgen_variant *variant = nullptr;
  std::shared_ptr<void> hostCode;
  std::optional<size_t> lastPlan;
};

/// One argument struct, and the memory behind it.
class Executor::State::Call {
public:
  /// With `inPlace`, the kernel works on the host tensors themselves.
  Call(State &state, const KernelInputs &inputs, const RunOptions &options, bool inPlace)
      : state(state), inputs(inputs), options(options), inPlace(inPlace),
        plan(state.forcedPlan(options)), queue(state.platform->queue(state.device.get())),
        args(state.kernel().args_size) {
    const kgen_kernel &kernel = state.kernel();
    writeAt(args.data(), 0, inputs.tokens);
    for (int32_t index = 0; index < kernel.tensor_count; ++index)
      bind(index);
    size_t bytes = kgen_plan_workspace_size(plan, inputs.tokens);
    if (!plan)
      check(kgen_workspace_size(&kernel, state.variant->target, inputs.tokens, &bytes));
    if (bytes != 0)
      writeAt(args.data(), kernel.workspace_offset, scratch("the workspace", bytes));
    writeAt(args.data(), kernel.workspace_offset + secondField, bytes);
  }

  void enqueue() {
    check(kgen_run_variant(&state.kernel(), state.variant, plan, args.data(), &queue));
  }

  void enqueueAndNotePlan() {
    enqueue();
    const kgen_plan *used = kgen_last_run().plan;
    state.lastPlan = used ? std::optional<size_t>(used - state.variant->plans) : std::nullopt;
  }

  void run() {
    enqueueAndNotePlan();
    state.platform->finish();
  }

  TensorMap collect() {
    for (BoundArray &array : arrays) {
      if (options.guard)
        array.memory.checkUntouched(array.input);
      if (array.output)
        array.memory.read(array.output);
    }
    return std::move(outputs);
  }

private:
  struct BoundArray {
    FencedArray memory;
    const std::byte *input = nullptr; ///< What it must still hold afterwards.
    std::byte *output = nullptr;      ///< Where it goes afterwards.
  };

  std::byte *scratch(const std::string &name, size_t bytes) {
    ArrayLayout layout = {.rowBytes = bytes, .fenced = options.guard};
    return arrays.emplace_back(FencedArray(*state.platform, name, layout, nullptr)).memory.data();
  }

  /// The input of that name, or a new output.
  HostTensor hostTensor(const TensorInfo &info) {
    std::vector<int64_t> shape = info.shape;
    if (info.extent == row::Extent::PerToken)
      shape.insert(shape.begin(), inputs.tokens);
    if (info.role == row::Role::Out)
      return outputs[info.name] = HostTensor(info.storage, shape);
    auto found = inputs.tensors.find(info.name);
    if (found == inputs.tensors.end())
      throw InputError(fmt::format("{} needs the tensor '{}'", state.compiled.name, info.name));
    const HostTensor &given = found->second;
    if (info.extent == row::Extent::Table && !given.shape().empty())
      shape.insert(shape.begin(), given.shape()[0]);
    if (given.type() != elementTypeOf(info.storage) || given.shape() != shape)
      throw InputError(fmt::format("{}: '{}' is {}, which is not as declared", state.compiled.name,
                                   info.name, given.describe()));
    return info.role == row::Role::InOut ? outputs[info.name] = given.clone() : given;
  }

  void bind(int32_t index) {
    const kgen_tensor &tensor = state.kernel().tensors[index];
    HostTensor host = hostTensor(state.compiled.tensors[index]);
    if (tensor.extent == KGEN_SCALAR) {
      if (isFloat(host.type()))
        writeAt(args.data(), tensor.offset, static_cast<float>(host.getFloat(0)));
      else
        std::memcpy(&args[tensor.offset], host.data(), host.byteSize());
      return;
    }
    std::byte *data = inPlace ? host.data() : place(tensor, host);
    if (tensor.role == KGEN_WEIGHT) {
      writeAt(args.data(), tensor.offset, pack(index, data));
      return;
    }
    writeAt(args.data(), tensor.offset, host.size() == 0 ? nullptr : data);
    if (auto second = runtime::argumentAfterPointer(tensor.extent))
      writeAt(args.data(), tensor.offset + secondField,
              second == runtime::ArgumentKind::Height ? host.shape()[0]
                                                      : tensor.elements + options.rowPadding);
  }

  std::byte *place(const kgen_tensor &tensor, HostTensor &host) {
    size_t width = kgen_type_size(tensor.type);
    ArrayLayout layout = {1, size_t(host.byteSize()), 0, options.misalignment * width,
                          options.guard};
    if (tensor.extent == KGEN_PER_TOKEN) {
      layout.rows = inputs.tokens;
      layout.rowBytes = tensor.elements * width;
      layout.padding = options.rowPadding * width;
    }
    FencedArray memory(*state.platform, tensor.name, layout,
                       tensor.role == KGEN_OUT ? nullptr : host.data());
    bool written = runtime::isWritten(tensor);
    return arrays
        .emplace_back(std::move(memory), written ? nullptr : host.data(),
                      written ? host.data() : nullptr)
        .memory.data();
  }

  kgen_packed pack(int32_t index, const std::byte *source) {
    const kgen_kernel &kernel = state.kernel();
    size_t bytes = 0;
    check(kgen_packed_size(&kernel, index, state.variant->target, &bytes));
    std::byte *buffer = scratch(fmt::format("the packed {}", kernel.tensors[index].name), bytes);
    kgen_packed packed = {};
    check(kgen_pack_variant(&kernel, index, state.variant, source, buffer, bytes, &packed, &queue));
    state.platform->finish();
    return packed;
  }

  State &state;
  const KernelInputs &inputs;
  const RunOptions &options;
  const bool inPlace;
  const kgen_plan *plan;
  const kgen_queue queue;
  std::vector<std::byte> args;
  std::deque<BoundArray> arrays;
  TensorMap outputs;
};

Executor::Executor(const CompiledKernel &kernel, const TargetDevice &device,
                   llvm::StringRef variant)
    : state(std::make_unique<State>(kernel, device.platform)) {
  kgen_target target = runtimeTargetOf(device.info().target);
  const kgen_kernel *described = &state->kernel();
  kgen_device *opened = state->device.get();
  if (variant.empty()) {
    if (opened)
      check(kgen_load(described, opened));
    kgen_queue queue = state->platform->queue(opened);
    check(kgen_choose(described, target, &queue, &state->variant));
  } else {
    state->variant = kgen_find_variant(described, target, variant.str().c_str());
    if (!state->variant)
      throw UnavailableError(fmt::format("{} has no {} variant named {}", kernel.name,
                                         kgen_target_name(target), variant.str()));
    if (kgen_load_variant(described, state->variant, opened) != KGEN_OK) {
      std::string cause = kgen_last_error();
      if (mustLoad(*state->variant, opened))
        bug(cause);
      throw UnavailableError(cause);
    }
  }
  if (!opened)
    state->hostCode = loadHostCode(kernel, state->variantIndex(), state->descriptor);
}

Executor::Executor(Executor &&) noexcept = default;
Executor &Executor::operator=(Executor &&) noexcept = default;
Executor::~Executor() = default;

const Variant &Executor::variant() const { return state->compiled.variants[state->variantIndex()]; }

std::optional<size_t> Executor::lastPlan() const { return state->lastPlan; }

bool Executor::canRun(const RunOptions &options) const {
  const kgen_plan *plan = state->forcedPlan(options);
  for (int32_t i = 0; plan && plan->alignments && i < state->kernel().tensor_count; ++i) {
    const kgen_tensor &tensor = state->kernel().tensors[i];
    if (tensor.extent == KGEN_SCALAR || tensor.role == KGEN_WEIGHT || plan->alignments[i] <= 1)
      continue;
    int64_t stride = tensor.extent == KGEN_PER_TOKEN ? tensor.elements + options.rowPadding : 0;
    if ((options.misalignment | stride) * kgen_type_size(tensor.type) % plan->alignments[i] != 0)
      return false;
  }
  return true;
}

TensorMap Executor::run(const KernelInputs &inputs, const RunOptions &options) {
  bool inPlace = !state->device && !options.plan && options.rowPadding == 0 &&
                 options.misalignment == 0 && !options.guard;
  State::Call call(*state, inputs, options, inPlace);
  call.run();
  return call.collect();
}

ExecutionCounts Executor::count(const KernelInputs &inputs, const RunOptions &options) {
  State::Call call(*state, inputs, options, /*inPlace=*/false);
  return state->platform->count([&] { call.enqueueAndNotePlan(); });
}

double Executor::microseconds(const KernelInputs &inputs, const RunOptions &options,
                              double seconds) {
  if (state->platform->info.estimatesTimes)
    return count(inputs, options).estimatedMicroseconds;
  State::Call call(*state, inputs, options, /*inPlace=*/false);
  call.run();
  if (inputs.tokens == 0 && state->device)
    return 0; // Nothing reaches the device.
  std::vector<double> trials = timeTrials(*state->platform, [&] { call.enqueue(); }, seconds);
  return trials[trials.size() / 2] * 1e6;
}

} // namespace kgen
