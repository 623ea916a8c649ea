// The language's limits. docs/language.md lists them.
#pragma once

#include <cstddef>
#include <cstdint>

namespace kgen::frontend::limits {

inline constexpr size_t fileBytes = size_t{1} << 20;
inline constexpr size_t nesting = 64;
inline constexpr size_t nameLength = 1024;
inline constexpr int64_t operations = 100'000;
/// Names, constants and calls that inlining may visit. They emit no operation, but take time.
inline constexpr int64_t inliningSteps = 2'000'000;
inline constexpr int64_t repeatCount = 1'000;
inline constexpr size_t rank = 4;
inline constexpr int64_t topKCount = 64;
inline constexpr int64_t topKAxis = int64_t{1} << 20;
inline constexpr int64_t combinations = 256;
inline constexpr int64_t perTokenElements = int64_t{1} << 20;
inline constexpr int64_t elements = int64_t{1} << 31;

} // namespace kgen::frontend::limits
