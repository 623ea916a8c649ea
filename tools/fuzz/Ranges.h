// Spells a random spec's sizes in terms of ranges. Each spelling is right at the lengths that the
// spec was written for. What else the ranges may be is left to the kernel's own checks.
#pragma once

#include "tools/judge/Random.h"

#include <map>
#include <string>
#include <vector>

namespace kgen::fuzz {

class Ranges {
public:
  /// Gives some of the `lengths` a range. With `mayBeLoose`, one may reach far beyond its length.
  void choose(Random &random, const std::vector<int64_t> &lengths, bool mayBeLoose);

  /// The same for one size throughout a spec.
  std::string spell(int64_t size) const;
  std::string spell(const std::vector<int64_t> &shape) const;
  /// A range `A` comes with a fixed `A_AT`, the value to try it at.
  std::vector<std::string> parameters;

private:
  std::map<int64_t, std::string> names;
  std::vector<int64_t> fixed;
};

} // namespace kgen::fuzz
