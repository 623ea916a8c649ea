// Loading PTX and launching it, in the caller's context and on the caller's stream.
#include "runtime/core/Device.h"
#include "runtime/cuda/Driver.h"

using namespace kgen::runtime;

namespace {

/// Makes a context current, if it is not, and leaves the thread as it was.
class CurrentContext {
public:
  CurrentContext(const Cuda &driver, void *context) : api(driver) {
    void *current = nullptr;
    if (api.cuCtxGetCurrent(&current) == 0 && current == context)
      return;
    status = checkCuda(api.cuCtxPushCurrent(context), "cuCtxPushCurrent");
    pushed = status == KGEN_OK;
  }
  ~CurrentContext() {
    void *popped = nullptr;
    if (pushed)
      api.cuCtxPopCurrent(&popped);
  }
  CurrentContext(const CurrentContext &) = delete;
  CurrentContext &operator=(const CurrentContext &) = delete;

  kgen_status status = KGEN_OK;

private:
  const Cuda &api;
  bool pushed = false;
};

/// Code such as sm90a runs on that one compute capability, and may have clusters.
bool isSpecific(const kgen_variant &variant) {
  return variant.name[std::strlen(variant.name) - 1] == 'a';
}

class CudaModule final : public Module {
public:
  CudaModule(const Cuda &driver, void *owner, const kgen_variant &built)
      : Module(built), api(driver), context(owner) {}

  ~CudaModule() override {
    if (module) {
      CurrentContext current(api, context);
      api.cuModuleUnload(module);
    }
  }

  kgen_status load() {
    functions = makeArray<void *>(variant.entry_count);
    residentGroups = makeArray<uint32_t>(variant.entry_count);
    if (!functions || !residentGroups)
      return outOfMemory();
    CurrentContext current(api, context);
    KGEN_TRY(current.status);
    // Loading would otherwise end any graph capture that is under way.
    int captureMode = cudaCaptureRelaxed;
    api.cuThreadExchangeStreamCaptureMode(&captureMode);
    kgen_status status = compile();
    api.cuThreadExchangeStreamCaptureMode(&captureMode);
    return status;
  }

  void *handle() const override { return module; }

  kgen_status enqueue(int32_t entry, uint32_t groups, bool overlapsPrevious, Slots slots,
                      const kgen_queue &queue) override {
    auto **parameters = KGEN_STACK_ARRAY(void *, slots.count);
    for (size_t i = 0; i < slots.count; ++i)
      parameters[i] = const_cast<uint64_t *>(&slots.values[i]);
    if (residentGroups[entry] > 0)
      groups = residentGroups[entry];
    auto threads = static_cast<unsigned>(variant.entries[entry].group_size);
    CurrentContext current(api, context);
    KGEN_TRY(current.status);
    // Graphs can hold such a launch only from CUDA 12.3. A plain launch is just as right.
    if (!overlapsPrevious || !api.cuLaunchKernelEx || api.version < 12030)
      return checkCuda(api.cuLaunchKernel(functions[entry], groups, 1, 1, threads, 1, 1, 0,
                                          queue.stream, parameters, nullptr),
                       "cuLaunchKernel");
    CudaLaunchAttribute early = {cudaLaunchProgrammaticSerialization, {1}};
    CudaLaunchConfig config = {{groups, 1, 1}, {threads, 1, 1}, 0, queue.stream, &early, 1};
    return checkCuda(api.cuLaunchKernelEx(&config, functions[entry], parameters, nullptr),
                     "cuLaunchKernelEx");
  }

private:
  kgen_status compile() {
    char log[512] = {};
    int options[] = {cudaJitErrorLog, cudaJitErrorLogSize};
    void *values[] = {log, reinterpret_cast<void *>(sizeof log - 1)};
    if (CudaResult result =
            api.cuModuleLoadDataEx(&module, variant.code.data, 2, options, values)) {
      module = nullptr;
      kgen_status status = checkCuda(result, "cuModuleLoadDataEx");
      return *log ? kgen_fail(status, "%s: %s", kgen_last_error(), log) : status;
    }
    for (int32_t i = 0; i < variant.entry_count; ++i)
      KGEN_TRY(checkCuda(api.cuModuleGetFunction(&functions[i], module, variant.entries[i].name),
                         "cuModuleGetFunction"));
    for (int32_t i = 0; i < variant.entry_count && isSpecific(variant); ++i)
      KGEN_TRY(countClusters(i));
    return KGEN_OK;
  }

  /// Any number of clusters can share a launch's tokens, and the best is as many as run at once.
  kgen_status countClusters(int32_t entry) {
    if (!api.cuFuncGetAttribute || !api.cuOccupancyMaxActiveClusters)
      return kgen_fail(KGEN_ERROR_UNAVAILABLE, "the driver is too old for clusters");
    int width = 0, clusters = 0;
    KGEN_TRY(checkCuda(api.cuFuncGetAttribute(&width, cudaFunctionClusterWidth, functions[entry]),
                       "cuFuncGetAttribute"));
    if (width == 0)
      return KGEN_OK;
    auto threads = static_cast<unsigned>(variant.entries[entry].group_size);
    CudaLaunchConfig config = {
        {static_cast<unsigned>(width), 1, 1}, {threads, 1, 1}, 0, nullptr, nullptr, 0};
    KGEN_TRY(checkCuda(api.cuOccupancyMaxActiveClusters(&clusters, functions[entry], &config),
                       "cuOccupancyMaxActiveClusters"));
    residentGroups[entry] = clusters * width;
    return clusters > 0 ? KGEN_OK
                        : kgen_fail(KGEN_ERROR_UNAVAILABLE,
                                    "the device has no room for a cluster of %d groups", width);
  }

  const Cuda &api;
  void *context;
  void *module = nullptr;
  std::unique_ptr<void *[]> functions;
  std::unique_ptr<uint32_t[]> residentGroups; ///< 0 for an entry without clusters.
};

class CudaDevice final : public Device {
public:
  explicit CudaDevice(const Cuda &driver) : Device(KGEN_CUDA), api(driver) {}

  ~CudaDevice() override {
    if (retainsPrimary)
      api.cuDevicePrimaryCtxRelease(device);
  }

  kgen_status usePrimary(int ordinal) {
    if (api.cuDeviceGet(&device, ordinal) != 0)
      return kgen_fail(KGEN_ERROR_UNAVAILABLE, "there is no CUDA device %d", ordinal);
    KGEN_TRY(checkCuda(api.cuDevicePrimaryCtxRetain(&context, device), "cuDevicePrimaryCtxRetain"));
    retainsPrimary = true;
    return use(context);
  }

  kgen_status use(void *given) {
    context = given;
    if (!context)
      KGEN_TRY(checkCuda(api.cuCtxGetCurrent(&context), "cuCtxGetCurrent"));
    if (!context)
      return kgen_fail(KGEN_ERROR_ARGUMENT,
                       "this thread has no CUDA context: pass one, or use kgen_cuda_open_primary");
    CurrentContext current(api, context);
    KGEN_TRY(current.status);
    KGEN_TRY(checkCuda(api.cuCtxGetDevice(&device), "cuCtxGetDevice"));
    KGEN_TRY(checkCuda(api.cuDeviceGetAttribute(&majorVersion, cudaAttributeMajor, device),
                       "cuDeviceGetAttribute"));
    return checkCuda(api.cuDeviceGetAttribute(&minorVersion, cudaAttributeMinor, device),
                     "cuDeviceGetAttribute");
  }

  kgen_status checkHardware(const kgen_variant &variant) const override {
    int capability = majorVersion * 10 + minorVersion;
    if (isSpecific(variant) ? capability == variant.requirement : capability >= variant.requirement)
      return KGEN_OK;
    return kgen_fail(
        KGEN_ERROR_UNAVAILABLE, "it needs compute capability %d.%d, and the device has %d.%d",
        variant.requirement / 10, variant.requirement % 10, majorVersion, minorVersion);
  }

  kgen_status build(const kgen_kernel &, const kgen_variant &variant,
                    std::unique_ptr<Module> &module) override {
    auto *made = new (std::nothrow) CudaModule(api, context, variant);
    module.reset(made);
    return made ? made->load() : outOfMemory();
  }

  bool isHostMemory(const void *address, const kgen_queue &queue) const override {
    CurrentContext current(api, context);
    unsigned type = 0;
    if (api.cuPointerGetAttribute(&type, cudaPointerMemoryType,
                                  reinterpret_cast<uintptr_t>(address)) != cudaErrorValue)
      return false;
    // Memory that a graph will allocate is unknown too.
    int capturing = 0;
    return api.cuStreamIsCapturing(queue.stream, &capturing) == 0 && capturing == 0;
  }

private:
  const Cuda &api;
  void *context = nullptr;
  int device = 0;
  int majorVersion = 0;
  int minorVersion = 0;
  bool retainsPrimary = false;
};

template <class Attach>
kgen_status openCudaDevice(kgen_device **result, Attach attach) {
  if (!result)
    return kgen_fail(KGEN_ERROR_ARGUMENT, "kgen_cuda_open: `device` is null");
  *result = nullptr;
  const Cuda *driver = cuda();
  if (!driver)
    return KGEN_ERROR_UNAVAILABLE;
  std::unique_ptr<CudaDevice> device(new (std::nothrow) CudaDevice(*driver));
  if (!device)
    return outOfMemory();
  KGEN_TRY(attach(*device));
  return handOver(std::move(device), result);
}

} // namespace

KGEN_WEAK kgen_status kgen_cuda_open(void *cu_context, kgen_device **device) {
  return openCudaDevice(device, [&](CudaDevice &made) { return made.use(cu_context); });
}

KGEN_WEAK kgen_status kgen_cuda_open_primary(int32_t ordinal, kgen_device **device) {
  return openCudaDevice(device, [&](CudaDevice &made) { return made.usePrimary(ordinal); });
}
