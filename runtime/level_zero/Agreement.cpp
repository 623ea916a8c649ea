// The check that a matrix variant must pass on a device before it is used there.
#include "runtime/core/Sizes.h"
#include "runtime/level_zero/Session.h"

#ifdef KGEN_HAS_LEVEL_ZERO
using namespace kgen::runtime;

namespace {

/// Two whole matrix tiles and part of a third.
constexpr int64_t trialTokens = 19;
constexpr int64_t trialTableHeight = 4;

/// The other floats are filled and compared as bytes.
bool isSignedFloat(kgen_type type) {
  return isFloat(type) && type != KGEN_F8E8M0 && type != KGEN_F4E2M1;
}

int signBitOf(kgen_type type) { return 8 * factsOf(type).bytes - 1; }

uint64_t elementBits(const char *data, kgen_type type, size_t index) {
  uint64_t bits = 0;
  std::memcpy(&bits, data + index * sizeOf(type), sizeOf(type));
  return bits;
}

/// Infinities and NaNs come out as large numbers, which -ffast-math cannot assume away.
double floatValue(uint64_t bits, kgen_type type) {
  const FloatFormat &format = factsOf(type);
  uint64_t magnitude = bits & ((uint64_t{1} << signBitOf(type)) - 1);
  if (magnitude == 0)
    return 0;
  uint64_t wide = (magnitude << (52 - format.mantissaBits)) +
                  (static_cast<uint64_t>(1023 - format.exponentBias) << 52);
  wide |= bits >> signBitOf(type) << 63;
  return readAt<double>(&wide, 0);
}

/// Floats of two significant bits, whose sums of products are exact in any order. Both variants
/// then break ties alike. Weights shrink with their width, so that results do not saturate.
void fillTrialValues(char *data, const kgen_tensor &tensor, size_t count, uint64_t seed) {
  int shrink = 0, leastNormal = 1 - factsOf(tensor.type).exponentBias;
  if (tensor.role == KGEN_WEIGHT && tensor.rank > 0)
    while (int64_t{4} << (2 * shrink) <= tensor.shape[tensor.rank - 1] && shrink < 12 &&
           -shrink - 1 > leastNormal)
      ++shrink;
  for (size_t i = 0; i < count; ++i) {
    seed = seed * 6364136223846793005 + 1442695040888963407;
    uint64_t random = seed >> 60, bits = random & (factsOf(tensor.type).isBool ? 1 : 3);
    if (isSignedFloat(tensor.type)) {
      const FloatFormat &format = factsOf(tensor.type);
      uint64_t exponent = format.exponentBias - shrink - (random >> 1 & 1);
      bits = (random >> 2 & 1) << signBitOf(tensor.type) | exponent << format.mantissaBits |
             (random & 1) << (format.mantissaBits - 1);
    }
    std::memcpy(data + i * sizeOf(tensor.type), &bits, sizeOf(tensor.type));
  }
}

bool valuesAgree(const char *got, const char *want, kgen_type type, size_t count) {
  if (!isSignedFloat(type))
    return std::memcmp(got, want, count * sizeOf(type)) == 0;
  double mean = 0;
  for (size_t i = 0; i < count; ++i)
    mean += __builtin_fabs(floatValue(elementBits(want, type, i), type)) / double(count);
  // Two units in the last place, but never closer than f32 arithmetic promises.
  double tolerance = 2.0 / double(1 << factsOf(type).mantissaBits) + 1e-3;
  for (size_t i = 0; i < count; ++i) {
    double a = floatValue(elementBits(got, type, i), type);
    double b = floatValue(elementBits(want, type, i), type);
    if (__builtin_fabs(a - b) > tolerance * (__builtin_fabs(b) + mean))
      return false;
  }
  return true;
}

/// A call's worth of memory that the host and the device can both reach.
class Trial {
public:
  Trial(const XpuContext &xpu, const kgen_kernel &tried) : session(xpu), kernel(tried) {}
  ~Trial() {
    for (void *allocation : items(allocations.get(), allocationCount))
      session.xpu.api.zeMemFree(session.xpu.context, allocation);
  }
  Trial(const Trial &) = delete;
  Trial &operator=(const Trial &) = delete;

  kgen_status prepare(Device &device, const kgen_variant &candidate, const kgen_variant &trusted) {
    arrays = makeArray<TrialArray>(kernel.tensor_count);
    allocations = makeArray<void *>(2 * kernel.tensor_count + 1);
    args = makeArray<char>(kernel.args_size);
    if (!arrays || !allocations || !args)
      return outOfMemory();
    KGEN_TRY(session.open());
    queue = {device.handle(), session.list, nullptr, 0};
    kgen_args_init(&kernel, args.get());
    writeAt(args.get(), 0, trialTokens);
    KGEN_TRY(chooseParameters());
    for (int32_t i = 0; i < kernel.tensor_count; ++i)
      KGEN_TRY(prepareTensor(i, trusted));

    size_t bytes = workspaceSize(kernel, KGEN_XPU, trialTokens) + 1;
    for (const kgen_plan &plan : items(candidate.plans, candidate.plan_count))
      if (size_t needed = kgen_plan_workspace_size(&plan, trialTokens); needed > bytes)
        bytes = needed;
    KGEN_TRY(allocate(bytes, workspace));
    workspaceBytes = bytes;
    writeAt(args.get(), kernel.workspace_offset, workspace);
    writeAt(args.get(), kernel.workspace_offset + secondField, bytes);
    return session.finish();
  }

  /// Leaves nothing of the last run for a launch that does not do its part to profit from.
  void forgetResults() {
    std::memset(workspace, 0xff, workspaceBytes);
    for (int32_t i = 0; i < kernel.tensor_count; ++i)
      if (isWritten(kernel.tensors[i]))
        fillTrialValues(arrays[i].data, kernel.tensors[i], arrays[i].count, i);
  }

  kgen_status run(Module &module, const kgen_plan *plan) {
    forgetResults();
    KGEN_TRY(runOn(kernel, module.variant, &module, args.get(), queue, &plan));
    return session.finish();
  }

  void keepOutputs() {
    for (int32_t i = 0; i < kernel.tensor_count; ++i)
      if (arrays[i].kept)
        std::memcpy(arrays[i].kept, arrays[i].data,
                    arrays[i].count * sizeOf(kernel.tensors[i].type));
  }

  bool outputsAreAsKept() const {
    for (int32_t i = 0; i < kernel.tensor_count; ++i)
      if (arrays[i].kept && std::memcmp(arrays[i].kept, arrays[i].data,
                                        arrays[i].count * sizeOf(kernel.tensors[i].type)) != 0)
        return false;
    return true;
  }

  /// The first output that is not close to the kept one, or null.
  const kgen_tensor *firstDifferingOutput() const {
    for (int32_t i = 0; i < kernel.tensor_count; ++i) {
      const kgen_tensor &tensor = kernel.tensors[i];
      const TrialArray &array = arrays[i];
      size_t rows = array.kept ? (tensor.extent == KGEN_PER_TOKEN ? trialTokens
                                  : tensor.extent == KGEN_TABLE   ? trialTableHeight
                                                                  : 1)
                               : 0;
      for (size_t row = 0; row < rows; ++row) {
        size_t offset = row * (array.count / rows) * sizeOf(tensor.type);
        if (!valuesAgree(array.data + offset, array.kept + offset, tensor.type, tensor.elements))
          return &tensor;
      }
    }
    return nullptr;
  }

private:
  struct TrialArray {
    char *data;
    char *kept; ///< Only for outputs.
    size_t count;
  };

  /// Gives one parameter a value with which the sizes pass more of the case's checks, if any does.
  static bool passOneMoreCheck(Sizes &sizes) {
    constexpr int64_t mostTries = 1 << 20;
    const kgen_check *failed = sizes.firstFailed();
    for (int32_t index = 0; index < sizes.family->parameter_count; ++index) {
      const kgen_parameter &range = sizes.family->parameters[index];
      int64_t before = sizes.parameter(index);
      for (int64_t step = 0; step <= range.most - range.least && step < mostTries; ++step) {
        sizes.setParameter(index, range.least + step);
        if (const kgen_check *now = sizes.firstFailed(); !now || now > failed)
          return true;
      }
      sizes.setParameter(index, before);
    }
    return false;
  }

  kgen_status chooseParameters() {
    Sizes sizes(kernel, nullptr);
    int32_t count = sizes.family ? sizes.family->parameter_count : 0;
    for (int32_t index = 0; index < count; ++index)
      sizes.setParameter(index, sizes.family->parameters[index].most);
    while (!sizes.fit() && passOneMoreCheck(sizes)) {
    }
    for (int32_t index = 0; index < count; ++index)
      writeAt(args.get(), sizes.family->parameters[index].offset, sizes.parameter(index));
    return sizes.check();
  }

  kgen_status allocate(size_t bytes, char *&data) {
    ze_host_mem_alloc_desc_t info = {ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC, nullptr, 0};
    KGEN_ZE_TRY(session.xpu.api, zeMemAllocHost, session.xpu.context, &info, bytes, 256,
                &allocations[allocationCount]);
    data = static_cast<char *>(allocations[allocationCount++]);
    return KGEN_OK;
  }

  kgen_status prepareTensor(int32_t index, const kgen_variant &trusted) {
    const kgen_tensor &tensor = kernel.tensors[index];
    if (tensor.extent == KGEN_SCALAR) {
      if (isFloat(tensor.type))
        writeAt(args.get(), tensor.offset, 1.0f);
      else
        writeAt(args.get(), tensor.offset, uint8_t{1});
      return KGEN_OK;
    }
    TrialArray &array = arrays[index];
    array.count = tensor.elements;
    if (tensor.extent == KGEN_PER_TOKEN) {
      int64_t stride = (tensor.elements + 63) / 64 * 64; // Aligned enough for every plan.
      writeAt(args.get(), tensor.offset + secondField, stride);
      array.count = trialTokens * stride;
    } else if (tensor.extent == KGEN_TABLE) {
      writeAt(args.get(), tensor.offset + secondField, trialTableHeight);
      if (isWritten(tensor)) // Several tokens would race for its rows.
        writeAt(args.get(), 0, int64_t{1});
      array.count *= trialTableHeight;
    }
    KGEN_TRY(allocate(array.count * sizeOf(tensor.type), array.data));
    fillTrialValues(array.data, tensor, array.count, index);
    writeAt(args.get(), tensor.offset, array.data);
    if (isWritten(tensor))
      return allocate(array.count * sizeOf(tensor.type), array.kept);
    if (tensor.role != KGEN_WEIGHT)
      return KGEN_OK;
    size_t bytes = 0;
    char *buffer = nullptr;
    kgen_packed packed = {};
    KGEN_TRY(kgen_packed_size(&kernel, index, KGEN_XPU, &bytes));
    KGEN_TRY(allocate(bytes, buffer));
    KGEN_TRY(
        kgen_pack_variant(&kernel, index, &trusted, array.data, buffer, bytes, &packed, &queue));
    writeAt(args.get(), tensor.offset, packed);
    return KGEN_OK;
  }

  XpuSession session;
  const kgen_kernel &kernel;
  kgen_queue queue = {};
  std::unique_ptr<char[]> args;
  std::unique_ptr<TrialArray[]> arrays;
  std::unique_ptr<void *[]> allocations;
  int32_t allocationCount = 0;
  char *workspace = nullptr;
  size_t workspaceBytes = 0;
};

} // namespace

namespace kgen::runtime {
inline namespace KGEN_ABI_NAMESPACE {

inline namespace v2 {

KGEN_WEAK kgen_status checkAgreement(const XpuContext &xpu, Device &device,
                                     const kgen_kernel &kernel, Module &candidate,
                                     Module &trusted) {
  Trial trial(xpu, kernel);
  KGEN_TRY(trial.prepare(device, candidate.variant, trusted.variant));
  trial.forgetResults();
  trial.keepOutputs();
  KGEN_TRY(trial.run(trusted, nullptr));
  if (trial.outputsAreAsKept())
    return kgen_fail(KGEN_ERROR_UNAVAILABLE,
                     "on this device the %s variant changes no output, so it cannot be checked",
                     trusted.variant.name);
  trial.keepOutputs();
  for (const kgen_plan &plan : items(candidate.variant.plans, candidate.variant.plan_count)) {
    KGEN_TRY(trial.run(candidate, &plan));
    if (const kgen_tensor *tensor = trial.firstDifferingOutput())
      return kgen_fail(KGEN_ERROR_UNAVAILABLE,
                       "on this device its plan '%s' disagrees with the %s variant about '%s'",
                       plan.schedule, trusted.variant.name, tensor->name);
  }
  return KGEN_OK;
}

} // namespace v2
} // namespace KGEN_ABI_NAMESPACE
} // namespace kgen::runtime
#endif
