#include "runtime/cuda/Driver.h"

#include "runtime/core/SharedLibrary.h"

using namespace kgen::runtime;

namespace {

const char *cudaErrorName(const Cuda &driver, CudaResult result) {
  const char *name = nullptr;
  return driver.cuGetErrorName(result, &name) == 0 && name ? name : "an unknown error";
}

bool openCuda([[maybe_unused]] Cuda &driver) {
#ifdef KGEN_NO_CUDA
  kgen_fail(KGEN_ERROR_UNAVAILABLE, "the kgen runtime was compiled with KGEN_NO_CUDA");
  return false;
#else
  SharedLibrary library("libcuda.so.1", "the CUDA driver");
#define KGEN_REQUIRE(name, exported, ...) library.require(driver.name, exported);
  KGEN_CUDA_FUNCTIONS(KGEN_REQUIRE)
#undef KGEN_REQUIRE
  if (!library.ok)
    return false;
  library.find(driver.cuLaunchKernelEx, "cuLaunchKernelEx");
  library.find(driver.cuFuncGetAttribute, "cuFuncGetAttribute");
  library.find(driver.cuOccupancyMaxActiveClusters, "cuOccupancyMaxActiveClusters");
  driver.library = library.handle;
  CudaResult result = driver.cuInit(0);
  if (result == 0)
    result = driver.cuDriverGetVersion(&driver.version);
  if (result != 0)
    kgen_fail(KGEN_ERROR_UNAVAILABLE, "no CUDA device: cuInit gave %s (%d)",
              cudaErrorName(driver, result), result);
  return result == 0;
#endif
}

} // namespace

namespace kgen::runtime {
inline namespace KGEN_ABI_NAMESPACE {

KGEN_WEAK const Cuda *cuda() { return openOnce<Cuda, openCuda>(); }

KGEN_WEAK kgen_status checkCuda(CudaResult result, const char *call) {
  if (result == 0)
    return KGEN_OK;
  // After any of these, the context is of no more use.
  constexpr CudaResult illegalAddress = 700, timeout = 702, destroyed = 709, firstTrap = 714,
                       launchFailed = 719;
  bool lost = result == illegalAddress || result == timeout || result == destroyed ||
              (result >= firstTrap && result <= launchFailed);
  kgen_status status = lost                        ? KGEN_ERROR_DEVICE_LOST
                       : result == cudaErrorMemory ? KGEN_ERROR_RESOURCES
                                                   : KGEN_ERROR_DRIVER;
  return kgen_fail(status, "%s failed with %s (%d)", call, cudaErrorName(*cuda(), result), result);
}

} // namespace KGEN_ABI_NAMESPACE
} // namespace kgen::runtime
