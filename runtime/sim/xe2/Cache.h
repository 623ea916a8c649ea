// A model of the L2: any line can go anywhere, and the least recently used leaves first.
#pragma once

#include "runtime/sim/xe2/Spaces.h"

#include <list>
#include <unordered_map>

namespace kgen::sim::xe2 {

class Cache {
public:
  /// A line is written to DRAM once for each stay in which it changes. That is counted at the
  /// first change, so the totals are those of a cache that ends flushed.
  struct Traffic {
    bool fetches = false;
    bool writesBack = false;
  };

  /// `bytes` has a bit for each byte of the line that is used.
  Traffic use(uint64_t line, uint64_t bytes, Access access);

private:
  struct Line {
    uint64_t number;
    uint64_t known = 0; ///< A store needs no fetch, so a line may hold only some of its bytes.
    bool changed = false;
  };
  std::list<Line> lines; ///< The most recently used first.
  std::unordered_map<uint64_t, std::list<Line>::iterator> index;
};

} // namespace kgen::sim::xe2
