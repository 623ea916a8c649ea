#include "tools/judge/Perturbation.h"

#include "tools/judge/Random.h"

#include <cmath>

namespace kgen::interpreter {
namespace {

double signFor(int64_t direction, double value, uint64_t site) {
  if (std::abs(direction) <= 1)
    return static_cast<double>(direction);
  return Random(std::bit_cast<uint64_t>(value) + direction, site).percent(50) ? 1 : -1;
}

} // namespace

Elements Perturbation::blur(Elements values, double share, uint64_t site) const {
  for (Element &x : values)
    if (std::isfinite(x.real) && static_cast<float>(x.real) != x.real)
      x.real += signFor(direction, x.real, site) * share * std::abs(x.real);
  return values;
}

void Perturbation::shake(Elements &sums, const Elements &squares, const Elements &keys,
                         uint64_t site) const {
  for (auto [sum, square, key] : llvm::zip_equal(sums, squares, keys))
    if (std::isfinite(square.real))
      sum.real += signFor(direction, key.real, site) * 1e-5 * std::sqrt(square.real);
}

Elements Perturbation::moveShares(Elements shares, uint64_t site) const {
  for (Element &x : shares)
    if (x.real < 1)
      x.real = std::min(x.real * (1 + signFor(direction, x.real, site) * 1e-5),
                        std::nextafter(1.0, 0.0));
  return shares;
}

void Perturbation::poison(Elements &sums, const Elements &squares) const {
  if (inF32 && direction % 2 != 0)
    for (auto [sum, square] : llvm::zip_equal(sums, squares))
      if (std::isinf(square.real))
        sum.real = NAN;
}

void Perturbation::part(Elements &results, const Array &operands, row::Fn fn) const {
  if (partsTies && (row::factsOf(fn).isApproximated || fn == row::Fn::Sqrt))
    for (auto [result, operand] : llvm::zip_equal(results, operands.copy()))
      result.real *= 1 + 0x1p-30 * Random(std::bit_cast<uint64_t>(operand.real + 0.0)).uniform();
}

void Perturbation::settle(Elements &values, row::Fn fn, uint64_t site) const {
  if (inF32)
    values = blur(std::move(values), row::factsOf(fn).error, ~site);
  for (Element &x : values) {
    if (inF32)
      x.real = static_cast<float>(x.real);
    if (direction != 0 && std::abs(x.real) < 0x1p-126)
      x.real = std::copysign(0.0, x.real);
  }
}

} // namespace kgen::interpreter
