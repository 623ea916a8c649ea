// The functions that the runtime looks up and MockLevelZero.cpp does not define.
#include "runtime/level_zero/Driver.h"

using namespace kgen::runtime;

#define KGEN_UNSUPPORTED(name, ...)                                                                \
  KGEN_WEAK ze_result_t unused_##name() __asm__(#name);                                            \
  ze_result_t unused_##name() { return ZE_RESULT_ERROR_UNSUPPORTED_FEATURE; }
KGEN_LEVEL_ZERO_FUNCTIONS(KGEN_UNSUPPORTED)
