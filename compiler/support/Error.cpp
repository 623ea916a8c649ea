#include "compiler/support/Error.h"

#include <fmt/format.h>

#include <filesystem>

namespace kgen {

void bug(std::string_view what, std::source_location where) {
  throw InternalError(
      fmt::format("{} ({}:{}). This is a bug in kgen: please report it, with the spec", what,
                  std::filesystem::path(where.file_name()).filename().string(), where.line()));
}

} // namespace kgen
