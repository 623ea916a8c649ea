#include "runtime/level_zero/Driver.h"

#include "runtime/core/SharedLibrary.h"

#ifdef KGEN_HAS_LEVEL_ZERO
using namespace kgen::runtime;

namespace {

bool openLevelZero(LevelZero &loader) {
  SharedLibrary library("libze_loader.so.1", "the Level Zero loader");
#define KGEN_REQUIRE(name) library.require(loader.name, #name);
  KGEN_LEVEL_ZERO_FUNCTIONS(KGEN_REQUIRE)
#undef KGEN_REQUIRE
  return library.ok;
}

const char *levelZeroErrorName(ze_result_t result) {
  switch (result) {
#define KGEN_CASE(name)                                                                            \
  case ZE_RESULT_ERROR_##name:                                                                     \
    return "ZE_RESULT_ERROR_" #name
    KGEN_CASE(DEVICE_LOST);
    KGEN_CASE(OUT_OF_HOST_MEMORY);
    KGEN_CASE(OUT_OF_DEVICE_MEMORY);
    KGEN_CASE(MODULE_BUILD_FAILURE);
    KGEN_CASE(UNINITIALIZED);
    KGEN_CASE(UNSUPPORTED_FEATURE);
    KGEN_CASE(UNSUPPORTED_SIZE);
    KGEN_CASE(INVALID_ARGUMENT);
    KGEN_CASE(INVALID_NULL_HANDLE);
    KGEN_CASE(INVALID_NULL_POINTER);
    KGEN_CASE(INVALID_NATIVE_BINARY);
    KGEN_CASE(INVALID_KERNEL_NAME);
    KGEN_CASE(INVALID_GROUP_SIZE_DIMENSION);
    KGEN_CASE(INVALID_KERNEL_ARGUMENT_SIZE);
    KGEN_CASE(HANDLE_OBJECT_IN_USE);
#undef KGEN_CASE
  default:
    return "an error";
  }
}

} // namespace

namespace kgen::runtime {
inline namespace KGEN_ABI_NAMESPACE {

KGEN_WEAK const LevelZero *levelZero() { return openOnce(openLevelZero); }

KGEN_WEAK kgen_status checkLevelZero(ze_result_t result, const char *call) {
  if (result == ZE_RESULT_SUCCESS)
    return KGEN_OK;
  bool exhausted = result == ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY ||
                   result == ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY;
  kgen_status status = result == ZE_RESULT_ERROR_DEVICE_LOST ? KGEN_ERROR_DEVICE_LOST
                       : exhausted                           ? KGEN_ERROR_RESOURCES
                                                             : KGEN_ERROR_DRIVER;
  return kgen_fail(status, "%s failed with %s (0x%x)", call, levelZeroErrorName(result),
                   static_cast<unsigned>(result));
}

} // namespace KGEN_ABI_NAMESPACE
} // namespace kgen::runtime
#endif
