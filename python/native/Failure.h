// PyTorch turns these exceptions into Python's RuntimeError.
#pragma once

#include "kgen/status.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <stdexcept>

namespace kgen::ops {

template <class... Values>
[[noreturn]] void fail(fmt::format_string<Values...> format, Values &&...values) {
  throw std::runtime_error("kgen: " + fmt::format(format, std::forward<Values>(values)...));
}

inline void check(kgen_status status) {
  if (status != KGEN_OK)
    fail("{}", kgen_last_error());
}

} // namespace kgen::ops
