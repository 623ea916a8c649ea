// A cursor over one line of the disassembler's text.
#pragma once

#include "runtime/sim/xe2/Instruction.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <initializer_list>
#include <string_view>

namespace kgen::sim::xe2 {

struct Scanner {
  std::string_view rest;

  [[noreturn]] void refuse() const { unknown("`" + std::string(rest) + "`"); }

  bool take(std::string_view prefix) {
    if (!rest.starts_with(prefix))
      return false;
    rest.remove_prefix(prefix.size());
    return true;
  }

  void expect(std::string_view prefix) {
    if (!take(prefix))
      refuse();
  }

  void expectEnd() const {
    if (!rest.empty())
      refuse();
  }

  void skipSpaces() { rest.remove_prefix(std::min(rest.find_first_not_of(' '), rest.size())); }

  /// The text before any of `stops`, or all of it.
  std::string_view until(std::string_view stops) {
    std::string_view taken = rest.substr(0, rest.find_first_of(stops));
    rest.remove_prefix(taken.size());
    return taken;
  }

  std::string_view word() {
    skipSpaces();
    return until(" ");
  }

  bool atDigit() const { return !rest.empty() && std::isdigit(rest.front()); }

  /// Decimal or hexadecimal. A negative number wraps.
  uint64_t number() {
    bool negative = take("-");
    int base = take("0x") ? 16 : 10;
    uint64_t value = 0;
    auto [end, error] = std::from_chars(rest.data(), rest.data() + rest.size(), value, base);
    if (error != std::errc())
      refuse();
    rest.remove_prefix(end - rest.data());
    return negative ? -value : value;
  }
};

template <class T>
T named(std::string_view name, std::initializer_list<std::pair<std::string_view, T>> table) {
  for (const auto &[known, value] : table)
    if (known == name)
      return value;
  unknown("`" + std::string(name) + "`");
}

} // namespace kgen::sim::xe2
