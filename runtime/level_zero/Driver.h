// The Level Zero loader, opened at run time.
#pragma once

#include "runtime/level_zero/Abi.h"

#ifndef KGEN_NO_XPU
#define KGEN_HAS_LEVEL_ZERO 1

namespace kgen::runtime {
inline namespace KGEN_ABI_NAMESPACE {
inline namespace level_zero {

struct LevelZero {
// NOLINTNEXTLINE(bugprone-macro-parentheses): a declarator
#define KGEN_MEMBER(name, ...) ze_result_t (*name)(__VA_ARGS__);
  KGEN_LEVEL_ZERO_FUNCTIONS(KGEN_MEMBER)
  KGEN_LEVEL_ZERO_NEWER_FUNCTIONS(KGEN_MEMBER)
#undef KGEN_MEMBER
};

/// The loader that the process already has, or else the system's. On failure, null and a message.
const LevelZero *levelZero();

/// KGEN_OK, or a failure whose message names `call` and the result.
kgen_status checkLevelZero(ze_result_t result, const char *call);

} // namespace level_zero
} // namespace KGEN_ABI_NAMESPACE
} // namespace kgen::runtime
#endif
