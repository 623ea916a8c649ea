#include "runtime/sim/xe2/Cache.h"
#include "runtime/sim/xe2/Board.h"

#include <doctest/doctest.h>

using namespace kgen::sim::xe2;

namespace {

constexpr uint64_t capacity = board::cacheBytes / board::lineBytes;

uint64_t fetchesOfSweep(Cache &cache, uint64_t lines) {
  uint64_t fetches = 0;
  for (uint64_t line = 0; line < lines; ++line)
    fetches += cache.use(line, UINT64_MAX, Access::Read).fetches;
  return fetches;
}

} // namespace

TEST_CASE("a second sweep is free only if the first fits") {
  Cache cache;
  CHECK(fetchesOfSweep(cache, capacity) == capacity);
  CHECK(fetchesOfSweep(cache, capacity) == 0);
  CHECK(fetchesOfSweep(cache, capacity + 1) == 1);
  CHECK(fetchesOfSweep(cache, capacity + 1) == capacity + 1);
}

TEST_CASE("a store fetches nothing, and its line is written back once for each stay") {
  Cache cache;
  constexpr uint64_t line = 2 * capacity;
  Cache::Traffic first = cache.use(line, 0x0f, Access::Write);
  CHECK(first.writesBack);
  CHECK_FALSE(first.fetches);
  CHECK_FALSE(cache.use(line, 0xf0, Access::Write).writesBack);
  CHECK_FALSE(cache.use(line, 0xff, Access::Read).fetches);
  CHECK(cache.use(line, 0x100, Access::Read).fetches);
  fetchesOfSweep(cache, capacity);
  CHECK(cache.use(line, 0x0f, Access::Write).writesBack);
}
