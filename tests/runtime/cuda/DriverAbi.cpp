// Compiles only if the runtime's own declarations of the CUDA driver match NVIDIA's header.
#include "runtime/cuda/Driver.h"

#if __has_include(<cuda.h>)
#include <cuda.h>

#include <string_view>

using namespace kgen::runtime;

template <class Ours, class Theirs>
struct SameShape;
template <class... Ours, class... Theirs>
struct SameShape<CudaResult (*)(Ours...), CUresult (*)(Theirs...)> {
  static constexpr bool value = ((sizeof(Ours) == sizeof(Theirs)) && ...);
};

// Here `name` expands to the versioned name that the header gives it.
#define KGEN_COMPARE(name, exported, ...)                                                          \
  static_assert(std::string_view(KGEN_STRING(name)) == (exported));                                \
  static_assert(SameShape<CudaResult (*)(__VA_ARGS__), decltype(&(name))>::value);
KGEN_CUDA_FUNCTIONS(KGEN_COMPARE)

static_assert(cudaErrorValue == int{CUDA_ERROR_INVALID_VALUE});
static_assert(cudaErrorMemory == int{CUDA_ERROR_OUT_OF_MEMORY});
static_assert(cudaAttributeMajor == int{CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR});
static_assert(cudaAttributeMinor == int{CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR});
static_assert(cudaPointerMemoryType == int{CU_POINTER_ATTRIBUTE_MEMORY_TYPE});
static_assert(cudaFunctionClusterWidth == int{CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH});
static_assert(cudaJitErrorLog == int{CU_JIT_ERROR_LOG_BUFFER});
static_assert(cudaJitErrorLogSize == int{CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES});
static_assert(cudaCaptureRelaxed == int{CU_STREAM_CAPTURE_MODE_RELAXED});
static_assert(cudaLaunchProgrammaticSerialization ==
              int{CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION});

static_assert(SameShape<decltype(Cuda::cuLaunchKernelEx), decltype(&cuLaunchKernelEx)>::value);
static_assert(SameShape<decltype(Cuda::cuFuncGetAttribute), decltype(&cuFuncGetAttribute)>::value);
static_assert(SameShape<decltype(Cuda::cuOccupancyMaxActiveClusters),
                        decltype(&cuOccupancyMaxActiveClusters)>::value);
static_assert(sizeof(CudaLaunchAttribute) == sizeof(CUlaunchAttribute));
static_assert(offsetof(CudaLaunchAttribute, value) == offsetof(CUlaunchAttribute, value));
static_assert(sizeof(CudaLaunchConfig) == sizeof(CUlaunchConfig));
static_assert(offsetof(CudaLaunchConfig, block) == offsetof(CUlaunchConfig, blockDimX));
static_assert(offsetof(CudaLaunchConfig, stream) == offsetof(CUlaunchConfig, hStream));
static_assert(offsetof(CudaLaunchConfig, attributes) == offsetof(CUlaunchConfig, attrs));
static_assert(offsetof(CudaLaunchConfig, attributeCount) == offsetof(CUlaunchConfig, numAttrs));
#endif
