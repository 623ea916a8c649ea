// The first CUDA device, in its primary context.
#include "compiler/support/Error.h"
#include "runtime/core/SharedLibrary.h"
#include "runtime/cuda/Driver.h"
#include "tools/execute/Platform.h"

#include "llvm/ADT/ScopeExit.h"

// What an engine would do for itself, so the runtime has no need of it.
#define KGEN_CUDA_HOST_FUNCTIONS(X)                                                                \
  X(cuDeviceGetCount, "cuDeviceGetCount", int *)                                                   \
  X(cuDeviceGetName, "cuDeviceGetName", char *, int, int)                                          \
  X(cuDeviceTotalMem, "cuDeviceTotalMem_v2", size_t *, int)                                        \
  X(cuCtxSetCurrent, "cuCtxSetCurrent", void *)                                                    \
  X(cuMemAlloc, "cuMemAlloc_v2", std::byte **, size_t)                                             \
  X(cuMemFree, "cuMemFree_v2", std::byte *)                                                        \
  X(cuMemcpyHtoDAsync, "cuMemcpyHtoDAsync_v2", std::byte *, const void *, size_t, void *)          \
  X(cuMemcpyDtoHAsync, "cuMemcpyDtoHAsync_v2", void *, const std::byte *, size_t, void *)          \
  X(cuMemcpyDtoDAsync, "cuMemcpyDtoDAsync_v2", std::byte *, const std::byte *, size_t, void *)     \
  X(cuStreamCreate, "cuStreamCreate", void **, unsigned)                                           \
  X(cuStreamDestroy, "cuStreamDestroy_v2", void *)                                                 \
  X(cuStreamSynchronize, "cuStreamSynchronize", void *)                                            \
  X(cuStreamBeginCapture, "cuStreamBeginCapture_v2", void *, int)                                  \
  X(cuStreamEndCapture, "cuStreamEndCapture", void *, void **)                                     \
  X(cuGraphInstantiate, "cuGraphInstantiateWithFlags", void **, void *, unsigned long long)        \
  X(cuGraphLaunch, "cuGraphLaunch", void *, void *)                                                \
  X(cuGraphDestroy, "cuGraphDestroy", void *)                                                      \
  X(cuGraphExecDestroy, "cuGraphExecDestroy", void *)                                              \
  X(cuEventCreate, "cuEventCreate", void **, unsigned)                                             \
  X(cuEventDestroy, "cuEventDestroy_v2", void *)                                                   \
  X(cuEventRecord, "cuEventRecord", void *, void *)                                                \
  X(cuEventElapsedTime, "cuEventElapsedTime", float *, void *, void *)

#define KGEN_CUDA(function, ...) check(runtime::checkCuda(api.function(__VA_ARGS__), #function))

namespace kgen {
namespace {

struct CudaApi : runtime::Cuda {
  CudaApi() : Cuda(driver()) {
    runtime::SharedLibrary file("libcuda.so.1", "the CUDA driver");
#define KGEN_REQUIRE(name, exported, ...) file.require(name, exported);
    KGEN_CUDA_HOST_FUNCTIONS(KGEN_REQUIRE)
    check(file.ok ? KGEN_OK : KGEN_ERROR_UNAVAILABLE);
  }

  static const Cuda &driver() {
    const Cuda *opened = runtime::cuda();
    if (!opened)
      throw UnavailableError(kgen_last_error());
    return *opened;
  }

// NOLINTNEXTLINE(bugprone-macro-parentheses): a declarator
#define KGEN_MEMBER(name, exported, ...) runtime::CudaResult (*name)(__VA_ARGS__) = nullptr;
  KGEN_CUDA_HOST_FUNCTIONS(KGEN_MEMBER)
};

constexpr int attributeKilohertz = 13, attributeMultiprocessors = 16;

int attributeOf(const CudaApi &api, int device, int attribute) {
  int value = 0;
  KGEN_CUDA(cuDeviceGetAttribute, &value, attribute, device);
  return value;
}

class CudaPlatform final : public Platform {
public:
  CudaPlatform() {
    info = listCuda().front();
    KGEN_CUDA(cuDeviceGet, &device, 0);
    void *handle = nullptr;
    KGEN_CUDA(cuDevicePrimaryCtxRetain, &handle, device);
    context.reset(handle, [this](void *) { api.cuDevicePrimaryCtxRelease(device); });
    enter();
    KGEN_CUDA(cuStreamCreate, &handle, /*CU_STREAM_NON_BLOCKING=*/1);
    stream.reset(handle, api.cuStreamDestroy);
    for (Handle *event : {&start, &stop}) {
      KGEN_CUDA(cuEventCreate, &handle, 0);
      event->reset(handle, api.cuEventDestroy);
    }
  }

  kgen_device *openDevice() override {
    kgen_device *opened = nullptr;
    check(kgen_cuda_open(context.get(), &opened));
    return opened;
  }
  kgen_queue queue(kgen_device *opened) override { return {opened, stream.get(), nullptr, 0}; }
  void finish() override { KGEN_CUDA(cuStreamSynchronize, stream.get()); }

  Memory allocate(size_t bytes) override {
    enter();
    std::byte *memory = nullptr;
    KGEN_CUDA(cuMemAlloc, &memory, bytes);
    return {memory, api.cuMemFree};
  }
  void upload(std::byte *destination, const std::byte *source, size_t bytes) override {
    KGEN_CUDA(cuMemcpyHtoDAsync, destination, source, bytes, stream.get());
    finish();
  }
  void download(std::byte *destination, const std::byte *source, size_t bytes) override {
    KGEN_CUDA(cuMemcpyDtoHAsync, destination, source, bytes, stream.get());
    finish();
  }

  Recording record(const Work &enqueue, int64_t count) override {
    void *handle = nullptr;
    KGEN_CUDA(cuStreamBeginCapture, stream.get(), /*CU_STREAM_CAPTURE_MODE_GLOBAL=*/0);
    llvm::scope_exit abandon([&] {
      if (api.cuStreamEndCapture(stream.get(), &handle) == 0 && handle)
        api.cuGraphDestroy(handle);
    });
    for (int64_t i = 0; i < count; ++i)
      enqueue();
    abandon.release();
    KGEN_CUDA(cuStreamEndCapture, stream.get(), &handle);
    Handle graph(handle, api.cuGraphDestroy);
    KGEN_CUDA(cuGraphInstantiate, &handle, graph.get(), 0);
    return [this, runnable = Handle(handle, api.cuGraphExecDestroy)] {
      // The device is still busy with the first replay while the host submits the timed one.
      KGEN_CUDA(cuGraphLaunch, runnable.get(), stream.get());
      KGEN_CUDA(cuEventRecord, start.get(), stream.get());
      KGEN_CUDA(cuGraphLaunch, runnable.get(), stream.get());
      KGEN_CUDA(cuEventRecord, stop.get(), stream.get());
      finish();
      float milliseconds = 0;
      KGEN_CUDA(cuEventElapsedTime, &milliseconds, start.get(), stop.get());
      return milliseconds * 1e-3;
    };
  }
  int64_t longestRecording() const override { return 200; }

  void enqueueCopy(std::byte *destination, const std::byte *source, size_t bytes) override {
    KGEN_CUDA(cuMemcpyDtoDAsync, destination, source, bytes, stream.get());
  }
  size_t shortestTimedCopy() const override { return 12 << 20; }

  /// The bf16 matrix units' peak, from what the driver reports. No kernel can beat it.
  double multiplyAddsPerSecond() override {
    int major = attributeOf(api, device, runtime::cudaAttributeMajor);
    double perClock = major == 9 ? 2048 : major == 10 ? 4096 : 1024;
    return perClock * attributeOf(api, device, attributeMultiprocessors) *
           attributeOf(api, device, attributeKilohertz) * 1e3;
  }

private:
  using Handle = std::shared_ptr<void>;

  void enter() { KGEN_CUDA(cuCtxSetCurrent, context.get()); }

  const CudaApi api;
  int device = 0;
  Handle context, stream, start, stop;
};

} // namespace

std::vector<PlatformInfo> listCuda() {
  const CudaApi api;
  int count = 0;
  KGEN_CUDA(cuDeviceGetCount, &count);
  if (count == 0)
    throw UnavailableError("the CUDA driver has no device");
  std::vector<PlatformInfo> platforms;
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    int device = 0;
    char name[256] = {};
    size_t bytes = 0;
    KGEN_CUDA(cuDeviceGet, &device, ordinal);
    KGEN_CUDA(cuDeviceGetName, name, sizeof name - 1, device);
    KGEN_CUDA(cuDeviceTotalMem, &bytes, device);
    platforms.push_back(
        {name, fmt::format("compute capability {}.{}, {} SMs, {} MiB, CUDA {}.{}",
                           attributeOf(api, device, runtime::cudaAttributeMajor),
                           attributeOf(api, device, runtime::cudaAttributeMinor),
                           attributeOf(api, device, attributeMultiprocessors), bytes >> 20,
                           api.version / 1000, api.version % 1000 / 10)});
  }
  return platforms;
}

std::unique_ptr<Platform> openCuda() { return std::make_unique<CudaPlatform>(); }

} // namespace kgen
