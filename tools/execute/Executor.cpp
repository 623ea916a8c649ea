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

bool isLeftOut(const TensorInfo &tensor, const KernelInputs &inputs) {
  return tensor.isOptional &&
         (tensor.role == row::Role::Out ? inputs.omitted.contains(tensor.name)
                                        : !inputs.tensors.contains(tensor.name));
}

/// In elements, for each axis of `shape` that has a stride.
std::vector<int64_t> stridesFor(const TensorInfo &tensor, llvm::ArrayRef<int64_t> shape,
                                const RunOptions &options) {
  std::vector<int64_t> strides(shape.size());
  bool transposes = tensor.isStrided && options.transposes;
  int64_t stride = transposes ? 2 : 1;
  for (size_t step = 0; step < shape.size(); ++step) {
    size_t axis = transposes ? step : shape.size() - 1 - step;
    strides[axis] = stride + (step > 0 && (tensor.isStrided || axis == 0) ? options.rowPadding : 0);
    if (shape.size() == 1 && tensor.extent == row::Extent::PerToken)
      strides[axis] += options.rowPadding;
    stride = strides[axis] * std::max<int64_t>(shape[axis], 1);
  }
  strides.resize(tensor.form().strides());
  return strides;
}

ArrayLayout layoutFor(const HostTensor &host, llvm::ArrayRef<int64_t> strides,
                      const RunOptions &options) {
  size_t width = byteWidth(host.type());
  ArrayLayout layout = {{}, width, options.misalignment * width, options.guard};
  if (!strides.empty() && strides.size() == host.shape().size() && strides.back() == 1)
    strides = strides.drop_back();
  for (auto [axis, length] : llvm::enumerate(host.shape()))
    if (axis < strides.size())
      layout.axes.push_back({size_t(length), strides[axis] * width});
    else
      layout.runBytes *= length;
  return layout;
}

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

  /// With the tokens and the parameters set.
  std::vector<std::byte> argumentsFor(const KernelInputs &inputs) const {
    std::vector<std::byte> args(kernel().args_size);
    kgen_args_init(&kernel(), args.data());
    writeAt(args.data(), 0, inputs.tokens);
    for (const kgen_parameter &each :
         llvm::ArrayRef(descriptor.whole().parameters, descriptor.whole().parameter_count))
      writeAt(args.data(), each.offset,
              each.least == each.most ? each.least : inputs.sizes.at(each.name));
    return args;
  }

  /// As the kernel sees it, and so in bytes for f4e2m1.
  std::vector<int64_t> shapeOf(int32_t index, const KernelInputs &inputs, const void *args) const {
    const TensorInfo &info = compiled.tensors[index];
    kgen_tensor_query query = {};
    check(kgen_shape(&kernel(), index, args, &query));
    std::vector<int64_t> shape(query.shape, query.shape + query.rank);
    auto given = inputs.tensors.find(info.name);
    if (info.extent == row::Extent::PerToken)
      shape.insert(shape.begin(), inputs.tokens);
    else if (info.extent == row::Extent::Table)
      shape.insert(shape.begin(), given == inputs.tensors.end() || given->second.shape().empty()
                                      ? 0
                                      : given->second.shape()[0]);
    return shape;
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
        args(state.argumentsFor(inputs)) {
    const kgen_kernel &kernel = state.kernel();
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
    for (const TensorInfo &info : state.compiled.tensors)
      if (auto found = outputs.find(info.name); found != outputs.end())
        found->second = unpackNibbles(found->second, elementTypeOf(info.storage));
    return std::move(outputs);
  }

private:
  struct BoundArray {
    FencedArray memory;
    const std::byte *input = nullptr; ///< What it must still hold afterwards.
    std::byte *output = nullptr;      ///< Where it goes afterwards.
  };

  std::byte *scratch(const std::string &name, size_t bytes) {
    ArrayLayout layout = {.runBytes = bytes, .fenced = options.guard};
    return arrays.emplace_back(FencedArray(*state.platform, name, layout, nullptr)).memory.data();
  }

  /// The input of that name, or a new output.
  HostTensor hostTensor(int32_t index) {
    const TensorInfo &info = state.compiled.tensors[index];
    std::vector<int64_t> shape = state.shapeOf(index, inputs, args.data());
    bool sharesBytes = info.storage == row::Storage::F4E2M1;
    if (info.role == row::Role::Out)
      return outputs[info.name] = HostTensor(sharesBytes ? row::Storage::U8 : info.storage, shape);

    auto found = inputs.tensors.find(info.name);
    if (found == inputs.tensors.end())
      throw InputError(fmt::format("{} needs the tensor '{}'", state.compiled.name, info.name));
    const HostTensor &given = sources.emplace_back(packNibbles(found->second));
    if (found->second.type() != elementTypeOf(info.storage) || given.shape() != shape)
      throw InputError(fmt::format("{}: '{}' is {}, which is not as declared", state.compiled.name,
                                   info.name, found->second.describe()));
    return info.role == row::Role::InOut ? outputs[info.name] = given.clone() : given;
  }

  void bind(int32_t index) {
    const kgen_tensor &tensor = state.kernel().tensors[index];
    const TensorInfo &info = state.compiled.tensors[index];
    if (isLeftOut(info, inputs))
      return;
    HostTensor host = hostTensor(index);
    if (tensor.extent == KGEN_SCALAR) {
      if (isFloat(host.type()))
        writeAt(args.data(), tensor.offset, static_cast<float>(host.getFloat(0)));
      else
        std::memcpy(&args[tensor.offset], host.data(), host.byteSize());
      if (info.isOptional)
        writeAt(args.data(), runtime::givenOffset(tensor), uint8_t{1});
      return;
    }
    std::vector<int64_t> strides = stridesFor(info, host.shape(), options);
    std::byte *data =
        inPlace ? host.data() : place(tensor, host, layoutFor(host, strides, options));
    if (tensor.role == KGEN_WEIGHT) {
      writeAt(args.data(), tensor.offset, pack(index, data));
      return;
    }
    writeAt(args.data(), tensor.offset, host.size() == 0 && !info.isOptional ? nullptr : data);
    if (tensor.extent == KGEN_TABLE)
      writeAt(args.data(), tensor.offset + secondField, host.shape()[0]);
    for (int32_t axis = 0; axis < std::ssize(strides); ++axis)
      writeAt(args.data(), runtime::strideOffset(tensor, axis), strides[axis]);
  }

  std::byte *place(const kgen_tensor &tensor, HostTensor &host, const ArrayLayout &layout) {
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
  std::deque<HostTensor> sources; ///< Keeps those alive that had to be packed into bytes.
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

bool Executor::canRun(const KernelInputs &inputs, const RunOptions &options) const {
  const kgen_plan *plan = state->forcedPlan(options);
  std::vector<std::byte> args = state->argumentsFor(inputs);
  for (int32_t i = 0; plan && plan->alignments && i < state->kernel().tensor_count; ++i) {
    const TensorInfo &tensor = state->compiled.tensors[i];
    if (!needsAlignment(tensor, plan->alignments[i]) || isLeftOut(tensor, inputs))
      continue;
    std::vector<int64_t> strides =
        stridesFor(tensor, state->shapeOf(i, inputs, args.data()), options);
    if (tensor.isStrided && !tensor.shape.empty()) {
      if (strides.back() != 1)
        return false;
      strides.pop_back();
    }
    strides.push_back(options.misalignment);
    if (llvm::any_of(strides, [&](int64_t each) {
          return each * row::byteWidth(tensor.storage) % plan->alignments[i] != 0;
        }))
      return false;
  }
  return true;
}

TensorMap Executor::run(const KernelInputs &inputs, const RunOptions &options) {
  bool inPlace = !state->device && !options.plan && options.rowPadding == 0 &&
                 options.misalignment == 0 && !options.guard && !options.transposes;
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
