// The CUDA driver, opened at run time. Its ABI is stable, so no CUDA header is needed.
#pragma once

#include "runtime/include/kgen/status.h"

namespace kgen::runtime {
inline namespace KGEN_ABI_NAMESPACE {

/// A CUresult. Handles (CUcontext, CUmodule, CUfunction, CUstream) are `void *`.
using CudaResult = int;

enum : int {
  cudaErrorValue = 1,
  cudaErrorMemory = 2,
  cudaAttributeMajor = 75,
  cudaAttributeMinor = 76,
  cudaPointerMemoryType = 2,
  cudaFunctionClusterWidth = 11,
  cudaJitErrorLog = 5,
  cudaJitErrorLogSize = 6,
  cudaCaptureRelaxed = 2,
  cudaLaunchProgrammaticSerialization = 6
};

/// CUlaunchAttribute.
struct CudaLaunchAttribute {
  int id;
  alignas(8) int value[16];
};

/// CUlaunchConfig.
struct CudaLaunchConfig {
  unsigned grid[3];
  unsigned block[3];
  unsigned sharedBytes;
  void *stream;
  CudaLaunchAttribute *attributes;
  unsigned attributeCount;
};

// X(member, exported name, parameters...)
#define KGEN_CUDA_FUNCTIONS(X)                                                                     \
  X(cuInit, "cuInit", unsigned)                                                                    \
  X(cuDriverGetVersion, "cuDriverGetVersion", int *)                                               \
  X(cuGetErrorName, "cuGetErrorName", CudaResult, const char **)                                   \
  X(cuDeviceGet, "cuDeviceGet", int *, int)                                                        \
  X(cuDeviceGetAttribute, "cuDeviceGetAttribute", int *, int, int)                                 \
  X(cuDevicePrimaryCtxRetain, "cuDevicePrimaryCtxRetain", void **, int)                            \
  X(cuDevicePrimaryCtxRelease, "cuDevicePrimaryCtxRelease_v2", int)                                \
  X(cuCtxGetCurrent, "cuCtxGetCurrent", void **)                                                   \
  X(cuCtxGetDevice, "cuCtxGetDevice", int *)                                                       \
  X(cuCtxPushCurrent, "cuCtxPushCurrent_v2", void *)                                               \
  X(cuCtxPopCurrent, "cuCtxPopCurrent_v2", void **)                                                \
  X(cuModuleLoadDataEx, "cuModuleLoadDataEx", void **, const void *, unsigned, int *, void **)     \
  X(cuModuleUnload, "cuModuleUnload", void *)                                                      \
  X(cuModuleGetFunction, "cuModuleGetFunction", void **, void *, const char *)                     \
  X(cuLaunchKernel, "cuLaunchKernel", void *, unsigned, unsigned, unsigned, unsigned, unsigned,    \
    unsigned, unsigned, void *, void **, void **)                                                  \
  X(cuLaunchHostFunc, "cuLaunchHostFunc", void *, void (*)(void *), void *)                        \
  X(cuStreamIsCapturing, "cuStreamIsCapturing", void *, int *)                                     \
  X(cuStreamQuery, "cuStreamQuery", void *)                                                        \
  X(cuThreadExchangeStreamCaptureMode, "cuThreadExchangeStreamCaptureMode", int *)                 \
  X(cuPointerGetAttribute, "cuPointerGetAttribute", void *, int, uint64_t)

struct Cuda {
// NOLINTNEXTLINE(bugprone-macro-parentheses): a declarator
#define KGEN_MEMBER(name, exported, ...) CudaResult (*name)(__VA_ARGS__);
  KGEN_CUDA_FUNCTIONS(KGEN_MEMBER)
#undef KGEN_MEMBER
  /// These may be null before CUDA 11.8.
  CudaResult (*cuLaunchKernelEx)(const CudaLaunchConfig *, void *, void **, void **);
  CudaResult (*cuFuncGetAttribute)(int *, int, void *);
  CudaResult (*cuOccupancyMaxActiveClusters)(int *, void *, const CudaLaunchConfig *);
  void *library; ///< For dlsym.
  int version;   ///< 12030 for 12.3.
};

/// The initialised driver. On failure, null and a message.
const Cuda *cuda();

/// KGEN_OK, or a failure whose message names `call` and the result.
kgen_status checkCuda(CudaResult result, const char *call);

} // namespace KGEN_ABI_NAMESPACE
} // namespace kgen::runtime
