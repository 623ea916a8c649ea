#include "runtime/level_zero/Driver.h"

#include "runtime/core/SharedLibrary.h"

#ifdef KGEN_HAS_LEVEL_ZERO
using namespace kgen::runtime;

namespace {

bool openLevelZero(LevelZero &loader) {
  SharedLibrary library("libze_loader.so.1", "the Level Zero loader");
#define KGEN_REQUIRE(name, ...) library.require(loader.name, #name);
  KGEN_LEVEL_ZERO_FUNCTIONS(KGEN_REQUIRE)
#undef KGEN_REQUIRE
#define KGEN_FIND(name, ...) library.find(loader.name, #name);
  if (library.ok) {
    KGEN_LEVEL_ZERO_NEWER_FUNCTIONS(KGEN_FIND)
  }
#undef KGEN_FIND
  return library.ok;
}

const char *levelZeroErrorName(ze_result_t result) {
  switch (result) {
#define KGEN_CASE(name, value)                                                                     \
  case ZE_RESULT_ERROR_##name:                                                                     \
    return "ZE_RESULT_ERROR_" #name;
    KGEN_LEVEL_ZERO_ERRORS(KGEN_CASE)
#undef KGEN_CASE
  default:
    return "an error";
  }
}

} // namespace

namespace kgen::runtime {
inline namespace KGEN_ABI_NAMESPACE {
inline namespace level_zero {

KGEN_WEAK const LevelZero *levelZero() { return openOnce<LevelZero, openLevelZero>(); }

KGEN_WEAK kgen_status checkLevelZero(ze_result_t result, const char *call) {
  if (result == ZE_RESULT_SUCCESS)
    return KGEN_OK;
  bool exhausted = result == ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY ||
                   result == ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY;
  kgen_status status = result == ZE_RESULT_ERROR_DEVICE_LOST ? KGEN_ERROR_DEVICE_LOST
                       : exhausted                           ? KGEN_ERROR_RESOURCES
                                                             : KGEN_ERROR_DRIVER;
  return kgen_fail(status, "%s failed with %s (0x%x)", call, levelZeroErrorName(result), result);
}

} // namespace level_zero
} // namespace KGEN_ABI_NAMESPACE
} // namespace kgen::runtime
#endif
