// Random numbers that are the same with every compiler and library, unlike <random>'s
// distributions.
#pragma once

#include <cstdint>
#include <iterator>

namespace kgen {

/// SplitMix64.
class Random {
public:
  explicit Random(uint64_t seed, uint64_t stream = 0)
      : state(mix(seed) + stream * 0xd1342543de82ef95) {}

  static uint64_t mix(uint64_t x) {
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
    x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
    return x ^ (x >> 31);
  }

  uint64_t bits() { return mix(state += 0x9e3779b97f4a7c15); }
  int64_t below(int64_t end) { return static_cast<int64_t>(bits() % end); }
  int64_t between(int64_t first, int64_t last) { return first + below(last - first + 1); }
  bool percent(int chance) { return below(100) < chance; }
  double uniform() { return static_cast<double>(bits() >> 11) * 0x1p-53; }

  /// Nearly normal: the sum of four uniform values, scaled to a variance of 1.
  double normal() {
    uint64_t a = bits(), b = bits();
    auto total = static_cast<int64_t>((a >> 32) + (a & 0xffffffff) + (b >> 32) + (b & 0xffffffff));
    return static_cast<double>(total - (int64_t{1} << 33)) * (0x1p-32 * 1.7320508075688772);
  }

  template <class Range>
  auto pick(const Range &choices) {
    return std::begin(choices)[below(std::size(choices))];
  }
  template <class T>
  T pick(std::initializer_list<T> choices) {
    return pick<std::initializer_list<T>>(choices);
  }

private:
  uint64_t state;
};

} // namespace kgen
