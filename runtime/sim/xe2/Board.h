// The card that the executor stands in for: an Arc Pro B60.
#pragma once

#include <cstdint>

namespace kgen::sim::xe2::board {

inline constexpr uint32_t deviceId = 0xe211;
inline constexpr uint32_t ipVersion = 0x05004000; ///< 20.1.0
inline constexpr uint32_t slices = 5;
inline constexpr uint32_t coresPerSlice = 4;
inline constexpr uint32_t cores = slices * coresPerSlice;
inline constexpr uint32_t enginesPerCore = 8;
inline constexpr uint32_t threadsPerEngine = 8;
inline constexpr uint32_t registersPerEngine = 1024;
inline constexpr uint32_t megahertz = 2400;
inline constexpr uint32_t cacheBytes = 18 << 20;
inline constexpr uint32_t lineBytes = 64;

} // namespace kgen::sim::xe2::board
