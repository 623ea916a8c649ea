// What to write instead of a habit from Python, NumPy, PyTorch or C. Each gives an empty string if
// it knows none.
#pragma once

#include <string>
#include <string_view>

namespace kgen::frontend {

std::string helpForToken(std::string_view token);
std::string helpForName(std::string_view name);
std::string helpForFunction(std::string_view name);
/// `signature` is that of the built-in function that was called.
std::string helpForKeyword(std::string_view keyword, std::string_view signature);
std::string helpForMember(std::string_view receiver, std::string_view member, bool hasArguments);

} // namespace kgen::frontend
