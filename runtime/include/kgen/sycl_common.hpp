// What kgen's two SYCL adapters share. They are header-only, so that the engine compiles them
// against its own SYCL runtime and no second one is loaded. They need no device compiler.
#ifndef KGEN_SYCL_COMMON_HPP
#define KGEN_SYCL_COMMON_HPP

#include "status.h"

#include <sycl/sycl.hpp>

#include <sycl/ext/oneapi/backend/level_zero.hpp>

#include <exception>
#include <new>

namespace kgen {
inline namespace KGEN_ABI_NAMESPACE {
namespace sycl_detail {

inline constexpr auto levelZero = sycl::backend::ext_oneapi_level_zero;
inline constexpr auto keep = sycl::ext::oneapi::level_zero::ownership::keep;

/// Turns what SYCL throws into a status.
template <class Call>
kgen_status guarded(const char *what, Call call) noexcept {
  try {
    return call();
  } catch (const std::bad_alloc &) {
    return kgen_fail(KGEN_ERROR_RESOURCES, "%s ran out of memory", what);
  } catch (const std::exception &error) {
    return kgen_fail(KGEN_ERROR_DRIVER, "%s failed in SYCL: %s", what, error.what());
  }
}

} // namespace sycl_detail
} // namespace KGEN_ABI_NAMESPACE
} // namespace kgen
#endif
