#include "runtime/sim/xe2/Cache.h"

#include "runtime/sim/xe2/Board.h"

#include <utility>

namespace kgen::sim::xe2 {

Cache::Traffic Cache::use(uint64_t number, uint64_t bytes, Access access) {
  if (lines.empty() || lines.front().number != number) {
    auto [entry, isNew] = index.try_emplace(number);
    if (isNew)
      entry->second = lines.insert(lines.begin(), {number});
    else
      lines.splice(lines.begin(), lines, entry->second);
  }
  if (lines.size() > board::cacheBytes / board::lineBytes) {
    index.erase(lines.back().number);
    lines.pop_back();
  }
  Line &line = lines.front();
  Traffic traffic;
  traffic.fetches = access != Access::Write && (bytes & ~line.known) != 0;
  traffic.writesBack = access != Access::Read && !std::exchange(line.changed, true);
  line.known |= traffic.fetches ? UINT64_MAX : bytes;
  return traffic;
}

} // namespace kgen::sim::xe2
