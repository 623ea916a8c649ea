// The bridge keeps exceptions inside, and also builds with -fno-exceptions.
#pragma once

#include "runtime/include/kgen/status.h"

#include <exception>

namespace kgen::runtime {
inline namespace KGEN_ABI_NAMESPACE {
namespace bridge {

/// Returns attempt(). If that throws, returns recover(text), with null for no std::exception.
template <class Attempt, class Recover>
auto catching(Attempt attempt, [[maybe_unused]] Recover recover) {
#ifdef __cpp_exceptions
  try {
    return attempt();
  } catch (const std::exception &error) {
    return recover(error.what());
  } catch (...) {
    return recover(nullptr);
  }
#else
  return attempt();
#endif
}

/// A `recover` for the bridge's own code, in which only an allocation throws.
inline kgen_status ranOutOfMemory(const char *text = nullptr) {
  return kgen_fail(KGEN_ERROR_RESOURCES, "the bridge ran out of memory%s%s", text ? ": " : "",
                   text ? text : "");
}

} // namespace bridge
} // namespace KGEN_ABI_NAMESPACE
} // namespace kgen::runtime
