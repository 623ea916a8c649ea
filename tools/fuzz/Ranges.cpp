#include "tools/fuzz/Ranges.h"

#include "llvm/ADT/STLExtras.h"

#include <fmt/format.h>

namespace kgen::fuzz {

void Ranges::choose(Random &random, const std::vector<int64_t> &lengths, bool mayBeLoose) {
  fixed = lengths;
  for (int64_t length : llvm::reverse(lengths)) {
    // An axis of 1 broadcasts, and a range does not.
    if (length == 1 || names.contains(length) || !random.percent(names.empty() ? 75 : 25))
      continue;
    std::string name(1, static_cast<char>('A' + names.size()));
    auto most = random.pick<int64_t>({length, length + 1, length + length / 2, 2 * length});
    if (auto loose = random.pick<int64_t>({0, 0, 0, 256, 1024, 5000, 16384});
        mayBeLoose && names.empty())
      most = std::max(most, loose);
    std::string range =
        fmt::format("{} .. {}", random.pick<int64_t>({0, 1, 1, 1, length / 2, length}), most);
    parameters.push_back(fmt::format("{}_AT = {}", name, length));
    parameters.push_back(fmt::format(
        "{} = {}", name, random.percent(10) ? fmt::format("[{}_AT, {}]", name, range) : range));
    names[length] = name;
  }
}

std::string Ranges::spell(int64_t size) const {
  if (names.contains(size))
    return names.at(size);
  if (names.empty() || size <= 1 || llvm::is_contained(fixed, size))
    return std::to_string(size);
  for (const auto &[length, name] : llvm::reverse(names)) {
    if (int64_t factor = size / length; size % length == 0)
      return fmt::format("{} * {}", name,
                         names.contains(factor) ? names.at(factor) : std::to_string(factor));
    if (length % size == 0)
      return fmt::format("{} // {}", name, length / size);
    if (size > length / 4)
      return fmt::format("{} {} {}", name, size > length ? '+' : '-', std::abs(size - length));
  }
  return std::to_string(size);
}

std::string Ranges::spell(const std::vector<int64_t> &shape) const {
  std::string text;
  for (int64_t size : shape)
    text += (text.empty() ? "" : ", ") + spell(size);
  return text;
}

} // namespace kgen::fuzz
