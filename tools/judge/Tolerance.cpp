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

Bound::Bound(row::Storage storage, std::span<const Element> exact)
    : storage(storage), floats(isFloat(elementTypeOf(storage))) {
  if (!floats)
    return;
  double largest = 0;
  for (Element x : exact)
    if (std::isfinite(x.real))
      largest = std::max(largest, std::abs(x.real));
  Rounding rounding = roundingOf(storage);
  relative = 5e-5 + rounding.relative;
  absolute = 2e-5 * largest + rounding.absolute;
}

bool Bound::admits(Element got, Element want, double spread) const {
  if (storage == row::Storage::F8E8M0) // It has no sign.
    want.real = std::abs(want.real);
  return (floats && std::isfinite(want.real) &&
          distance(got, want) <= relative * std::abs(want.real) + absolute + 2 * spread) ||
         isStoredFormOf(storage, got, want);
}

std::optional<int64_t> firstMismatch(row::Storage storage, const Array &got, const Array &want,
                                     llvm::ArrayRef<Array> others) {
  Elements gotScratch, wantScratch, scratch;
  std::span<const Element> gotten = got.all(gotScratch), wanted = want.all(wantScratch);
  Bound bound(storage, wanted);
  for (int64_t i = 0; i < got.size(); ++i) {
    Element x = gotten[i], exact = wanted[i];
    if (bound.admits(x, exact))
      continue;
    double spread = 0;
    bool isAmongOthers = false;
    for (const Array &run : others) {
      Element other = *run.read(i, 1, scratch);
      isAmongOthers |= bound.admits(x, other);
      spread = std::fmax(spread, bound.distance(other, exact));
    }
    if (!isAmongOthers && !bound.admits(x, exact, spread))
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
