#include "tools/judge/Tolerance.h"

#include <cmath>
#include <set>

namespace kgen::interpreter {
namespace {

/// What storing a float may add to its error.
struct Rounding {
  double relative, absolute;
};

Rounding roundingOf(row::Storage storage) {
  const row::TypeFacts &type = row::factsOf(storage);
  double relative = std::ldexp(1.0, -type.mantissaBits - 1);
  double halfSubnormal = std::ldexp(relative, 1 - type.exponentBias);
  // A target may flush what is subnormal in f32. Narrower ranges get at least one step of f16.
  constexpr double flushed = 1.2e-38, leastStep = 6e-8;
  return {relative, halfSubnormal < flushed ? flushed : std::max(halfSubnormal, leastStep)};
}

bool isStoredFormOf(row::Storage storage, Element got, Element want) {
  if (!isFloat(elementTypeOf(storage)))
    return got.integer == stored(storage, want).integer;
  return got.real == stored(storage, want).real || (std::isnan(got.real) && std::isnan(want.real));
}

} // namespace

std::optional<int64_t> firstMismatch(row::Storage storage, const Array &got, const Array &want,
                                     llvm::ArrayRef<Array> others) {
  Elements gotScratch, wantScratch, scratch;
  std::span<const Element> gotten = got.all(gotScratch), wanted = want.all(wantScratch);
  bool floats = isFloat(elementTypeOf(storage));
  Rounding rounding = roundingOf(storage);
  double largest = 0;
  for (Element x : wanted)
    if (floats && std::isfinite(x.real))
      largest = std::max(largest, std::abs(x.real));

  auto isClose = [&](Element x, Element exact, double spread) {
    return floats && std::isfinite(exact.real) &&
           std::abs(x.real - exact.real) <= (5e-5 + rounding.relative) * std::abs(exact.real) +
                                                2e-5 * largest + rounding.absolute + 2 * spread;
  };
  for (int64_t i = 0; i < got.size(); ++i) {
    Element x = gotten[i], exact = wanted[i];
    if (isClose(x, exact, 0) || isStoredFormOf(storage, x, exact))
      continue;
    double spread = 0;
    bool isAmongOthers = false;
    for (const Array &run : others) {
      Element other = *run.read(i, 1, scratch);
      isAmongOthers |= isStoredFormOf(storage, x, other) || isClose(x, other, 0);
      if (floats)
        spread = std::fmax(spread, std::abs(other.real - exact.real));
    }
    if (!isAmongOthers && !isClose(x, exact, spread))
      return i;
  }
  return std::nullopt;
}

bool isPlausible(row::Storage storage, const Array &got, const Array &want) {
  if (isFloat(elementTypeOf(storage)))
    return llvm::equal(got.copy(), want.copy(), [&](Element a, Element b) {
      return std::isfinite(a.real) == std::isfinite(stored(storage, b).real);
    });
  auto distinct = [&](const Array &values) {
    std::set<int64_t> seen;
    for (Element x : values.copy())
      seen.insert(stored(storage, x).integer);
    return seen.size();
  };
  return distinct(got) == distinct(want);
}

} // namespace kgen::interpreter
