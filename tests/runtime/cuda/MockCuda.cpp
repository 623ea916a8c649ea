#include "tests/runtime/cuda/MockCuda.h"

#include "runtime/cuda/Driver.h"

#include <array>
#include <chrono>
#include <cstdio>
#include <cstring>
#include <list>
#include <utility>

MockCuda mockCuda;

namespace {

using Clock = std::chrono::steady_clock;
using Graph = std::vector<std::function<void()>>;

constexpr int invalidValue = 1, invalidDevice = 101, invalidContext = 201, invalidPtx = 218,
              invalidHandle = 400, notWhileCapturing = 900;

struct Function {
  std::string name;
  void *context;
};
using Module = std::list<Function>;

int primaryContext;
Graph captured;
thread_local std::array<void *, 8> contexts;
thread_local size_t depth = 0;
thread_local int captureMode = 0;

template <class T, class... Arguments>
int create(T **handle, const Arguments &...arguments) {
  if (!mockCurrentContext())
    return invalidContext;
  *handle = new T(arguments...);
  ++mockCuda.liveObjects;
  return 0;
}

template <class T>
int destroy(T *handle) {
  delete handle;
  --mockCuda.liveObjects;
  return 0;
}

int copy(void *to, const void *from, size_t bytes) {
  if (mockCuda.capturing)
    captured.emplace_back([=] { std::memcpy(to, from, bytes); });
  else
    std::memcpy(to, from, bytes);
  return 0;
}

int launch(Function *function, unsigned groups, unsigned threads, void *stream, void **arguments,
           bool startsEarly) {
  if (function->context != mockCurrentContext())
    return invalidHandle;
  if (groups == 0 || mockCuda.launchResult != 0)
    return groups == 0 ? invalidValue : mockCuda.launchResult;
  if (mockCuda.recordsLaunches)
    mockCuda.launches.push_back({function->name, groups, threads, stream, startsEarly});
  if (mockCuda.capturing) {
    std::vector<uint64_t> values(mockCuda.argumentCount(function->name));
    for (size_t i = 0; i < values.size(); ++i)
      std::memcpy(&values[i], arguments[i], sizeof(uint64_t));
    captured.emplace_back([function, groups, values]() mutable {
      std::vector<void *> addresses;
      addresses.reserve(values.size());
      for (uint64_t &value : values)
        addresses.push_back(&value);
      mockCuda.execute(function->name, groups, addresses.data());
    });
  } else if (mockCuda.execute) {
    mockCuda.execute(function->name, groups, arguments);
  }
  return 0;
}

} // namespace

void *mockCurrentContext() { return contexts[depth]; }

extern "C" {

int cuInit(unsigned) { return 0; }
int cuDriverGetVersion(int *version) { return *version = mockCuda.version, 0; }
int cuGetErrorName(int, const char **name) { return *name = "CUDA_ERROR_MOCKED", 0; }
int cuDeviceGetCount(int *count) { return *count = 1, 0; }
int cuDeviceGet(int *device, int ordinal) { return *device = 0, ordinal == 0 ? 0 : invalidDevice; }
int cuDeviceGetName(char *name, int size, int) { return std::snprintf(name, size, "Mock GPU"), 0; }
int cuDeviceTotalMem_v2(size_t *bytes, int) { return *bytes = 1 << 30, 0; }
int cuDeviceGetAttribute(int *value, int attribute, int) {
  *value = attribute == kgen::runtime::cudaAttributeMajor   ? mockCuda.major
           : attribute == kgen::runtime::cudaAttributeMinor ? 0
                                                            : 1000;
  return 0;
}

int cuDevicePrimaryCtxRetain(void **context, int) {
  return *context = &primaryContext, ++mockCuda.liveObjects, 0;
}
int cuDevicePrimaryCtxRelease_v2(int) { return --mockCuda.liveObjects, 0; }
int cuCtxGetCurrent(void **context) { return *context = contexts[depth], 0; }
int cuCtxSetCurrent(void *context) { return contexts[depth] = context, 0; }
int cuCtxPushCurrent_v2(void *context) { return contexts.at(++depth) = context, 0; }
int cuCtxPopCurrent_v2(void **context) { return *context = contexts.at(depth--), 0; }
int cuCtxGetDevice(int *device) { return *device = 0, contexts[depth] ? 0 : invalidContext; }

int cuModuleLoadDataEx(Module **module, const char *code, unsigned count, const int *options,
                       void **values) {
  if (mockCuda.capturing && captureMode != kgen::runtime::cudaCaptureRelaxed)
    return notWhileCapturing;
  if (code == mockCuda.refusedCode) {
    if (count == 2 && options[0] == kgen::runtime::cudaJitErrorLog)
      std::snprintf(static_cast<char *>(values[0]), reinterpret_cast<size_t>(values[1]),
                    "ptxas: unsupported .version");
    return invalidPtx;
  }
  mockCuda.loadedCode.emplace_back(code);
  return create(module);
}
int cuModuleUnload(Module *module) { return destroy(module); }
int cuModuleGetFunction(Function **function, Module *module, const char *name) {
  return *function = &module->emplace_back(Function{name, mockCurrentContext()}), 0;
}
int cuFuncGetAttribute(int *value, int attribute, Function *function) {
  *value = function->name == mockCuda.clusteredEntry ? 8 : 0;
  return attribute == kgen::runtime::cudaFunctionClusterWidth ? 0 : invalidValue;
}
int cuOccupancyMaxActiveClusters(int *count, Function *,
                                 const kgen::runtime::CudaLaunchConfig *config) {
  return *count = mockCuda.residentClusters, config->grid[0] % 8 == 0 ? 0 : invalidValue;
}

int cuLaunchKernel(Function *function, unsigned x, unsigned y, unsigned z, unsigned threads,
                   unsigned, unsigned, unsigned, void *stream, void **arguments, void **) {
  return launch(function, x * y * z, threads, stream, arguments, false);
}
int cuLaunchKernelEx(const kgen::runtime::CudaLaunchConfig *config, Function *function,
                     void **arguments, void **) {
  bool early = config->attributeCount == 1 && config->attributes->value[0] == 1 &&
               config->attributes->id == kgen::runtime::cudaLaunchProgrammaticSerialization;
  return launch(function, config->grid[0] * config->grid[1] * config->grid[2], config->block[0],
                config->stream, arguments, early);
}
int cuLaunchHostFunc(void *, void (*function)(void *), void *user) { return function(user), 0; }

int cuMemAlloc_v2(void **memory, size_t bytes) {
  if (bytes == 0 || !mockCurrentContext())
    return invalidValue;
  return ++mockCuda.liveObjects, posix_memalign(memory, 256, bytes);
}
int cuMemFree_v2(void *memory) { return std::free(memory), --mockCuda.liveObjects, 0; }
int cuMemcpyHtoDAsync_v2(void *to, void *from, size_t size, void *) { return copy(to, from, size); }
int cuMemcpyDtoHAsync_v2(void *to, void *from, size_t size, void *) { return copy(to, from, size); }
int cuMemcpyDtoDAsync_v2(void *to, void *from, size_t size, void *) { return copy(to, from, size); }
int cuPointerGetAttribute(unsigned *type, int, const void *address) {
  return *type = 2, mockCuda.isPageable && mockCuda.isPageable(address) ? invalidValue : 0;
}

int cuStreamCreate(int **stream, unsigned) { return create(stream); }
int cuStreamDestroy_v2(int *stream) { return destroy(stream); }
int cuStreamSynchronize(void *) { return mockCuda.capturing ? notWhileCapturing : 0; }
int cuStreamIsCapturing(void *, int *status) { return *status = mockCuda.capturing, 0; }
int cuStreamQuery(void *) { return 0; }
int cuThreadExchangeStreamCaptureMode(int *mode) { return std::swap(*mode, captureMode), 0; }
int cuStreamBeginCapture_v2(void *, int) { return captured.clear(), mockCuda.capturing = true, 0; }
int cuStreamEndCapture(void *, Graph **graph) {
  return mockCuda.capturing = false, create(graph, captured);
}
int cuGraphInstantiateWithFlags(Graph **runnable, Graph *graph, unsigned long long) {
  return create(runnable, *graph);
}
int cuGraphLaunch(Graph *runnable, void *) {
  for (const auto &node : *runnable)
    node();
  return ++mockCuda.graphLaunches, 0;
}
int cuGraphDestroy(Graph *graph) { return destroy(graph); }
int cuGraphExecDestroy(Graph *runnable) { return destroy(runnable); }

int cuEventCreate(Clock::time_point **event, unsigned) { return create(event); }
int cuEventDestroy_v2(Clock::time_point *event) { return destroy(event); }
int cuEventRecord(Clock::time_point *event, void *) { return *event = Clock::now(), 0; }
int cuEventElapsedTime(float *time, Clock::time_point *start, Clock::time_point *stop) {
  return *time = std::chrono::duration<float, std::milli>(*stop - *start).count(), 0;
}
}
