#include "compiler/frontend/Size.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/MathExtras.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

namespace kgen::frontend {
namespace {

using llvm::divideFloorSigned;
using Factors = std::vector<std::shared_ptr<const Size::Factor>>;
__extension__ using Wide = __int128;

/// Leaves room for one sum.
int64_t saturated(Wide number) {
  return static_cast<int64_t>(std::clamp<Wide>(number, -(INT64_MAX / 2), INT64_MAX / 2));
}

int64_t wrapped(Wide number) { return static_cast<int64_t>(number); }

void addTerm(Size::Terms &terms, int64_t coefficient, Factors factors) {
  llvm::sort(factors, [](const auto &a, const auto &b) { return a->text < b->text; });
  // The square of a comparison is that comparison.
  factors.erase(llvm::unique(factors,
                             [](const auto &a, const auto &b) {
                               return a->operation == KGEN_STEP_AT_LEAST && a->text == b->text;
                             }),
                factors.end());
  std::string key;
  for (const auto &factor : factors)
    key += (key.empty() ? "" : " * ") + factor->text;
  Size::Term &term = terms.try_emplace(key, Size::Term{0, factors}).first->second;
  term.coefficient = wrapped(Wide(term.coefficient) + coefficient);
  if (term.coefficient == 0)
    terms.erase(key);
}

std::string bracketed(const Size &size) {
  std::string text = size.text();
  return text.find(' ') == std::string::npos ? text : "(" + text + ")";
}

int64_t apply(kgen_operation operation, int64_t a, int64_t b) {
  if (operation == KGEN_STEP_AT_LEAST)
    return a >= b;
  if (b == 0)
    return 0;
  return operation == KGEN_STEP_DIVIDE ? divideFloorSigned(a, b) : a - divideFloorSigned(a, b) * b;
}

} // namespace

Size::Size(int64_t constant, Terms all) : Size(constant) {
  if (all.empty())
    return;
  for (const Term &term : llvm::make_second_range(all)) {
    int64_t low = term.coefficient, high = low;
    for (const auto &factor : term.factors) {
      auto [least, most] = std::minmax({Wide(low) * factor->least, Wide(low) * factor->most,
                                        Wide(high) * factor->least, Wide(high) * factor->most});
      low = saturated(least);
      high = saturated(most);
    }
    lowest = saturated(Wide(lowest) + low);
    highest = saturated(Wide(highest) + high);
  }
  terms = std::make_shared<const Terms>(std::move(all));
}

Size Size::of(Factor factor) {
  if (factor.least == factor.most)
    return factor.least;
  Terms terms;
  addTerm(terms, 1, {std::make_shared<const Factor>(std::move(factor))});
  return {0, std::move(terms)};
}

Size Size::parameter(int64_t index, const std::string &name, int64_t least, int64_t most,
                     int64_t multiple) {
  Size whole = of({KGEN_STEP_PARAMETER, index, 0, least, most, name});
  if (multiple == 1)
    return whole;
  return of({KGEN_STEP_DIVIDE, whole, multiple, llvm::divideCeilSigned(least, multiple),
             most / multiple, fmt::format("({} // {})", name, multiple)}) *
         multiple;
}

const Size::Terms &Size::variablePart() const {
  static const Terms none;
  return terms ? *terms : none;
}

Size operator+(const Size &a, const Size &b) {
  Size::Terms terms = a.variablePart();
  for (const Size::Term &term : llvm::make_second_range(b.variablePart()))
    addTerm(terms, term.coefficient, term.factors);
  return {wrapped(Wide(a.constant) + b.constant), std::move(terms)};
}

Size operator*(const Size &a, const Size &b) {
  Size::Terms terms;
  for (const Size::Term &left : llvm::make_second_range(a.variablePart())) {
    addTerm(terms, wrapped(Wide(left.coefficient) * b.constant), left.factors);
    for (const Size::Term &right : llvm::make_second_range(b.variablePart())) {
      Factors both = left.factors;
      llvm::append_range(both, right.factors);
      addTerm(terms, wrapped(Wide(left.coefficient) * right.coefficient), both);
    }
  }
  for (const Size::Term &right : llvm::make_second_range(b.variablePart()))
    addTerm(terms, wrapped(Wide(right.coefficient) * a.constant), right.factors);
  return {wrapped(Wide(a.constant) * b.constant), std::move(terms)};
}

std::pair<Size, Size> Size::splitBy(const Size &divisor) const {
  bool isOneTerm = divisor.isConstant() || (divisor.constant == 0 && divisor.terms->size() == 1);
  if (!isOneTerm || divisor.least() < 1)
    return {0, *this};
  Term by = divisor.isConstant() ? Term{divisor.constant, {}} : divisor.terms->begin()->second;
  Size whole = divisor.isConstant() ? divideFloorSigned(constant, by.coefficient) : 0;
  for (const Term &term : llvm::make_second_range(variablePart())) {
    Factors left = term.factors;
    bool divides =
        term.coefficient % by.coefficient == 0 && llvm::all_of(by.factors, [&](const auto &factor) {
          auto same =
              llvm::find_if(left, [&](const auto &other) { return other->text == factor->text; });
          return same != left.end() && (left.erase(same), true);
        });
    if (!divides)
      continue;
    Terms part;
    if (!left.empty())
      addTerm(part, 1, left);
    whole = whole + Size(left.empty(), part) * (term.coefficient / by.coefficient);
  }
  return {whole, *this - whole * divisor};
}

Size quotient(const Size &a, const Size &b) {
  if (b.isConstant() && (a.isConstant() || b.constant == 0))
    return apply(KGEN_STEP_DIVIDE, a.constant, b.constant);
  auto [whole, rest] = a.splitBy(b);
  int64_t most = std::max(-rest.least(), rest.most()),
          least = rest.least() >= 0 && b.least() >= 0 ? 0 : -most;
  if (b.least() > 0)
    std::tie(least, most) = std::minmax(
        {divideFloorSigned(rest.least(), b.least()), divideFloorSigned(rest.least(), b.most()),
         divideFloorSigned(rest.most(), b.least()), divideFloorSigned(rest.most(), b.most())});
  return whole + Size::of({KGEN_STEP_DIVIDE, rest, b, least, most,
                           fmt::format("({} // {})", bracketed(rest), bracketed(b))});
}

Size remainder(const Size &a, const Size &b) {
  if (b.isConstant() && (a.isConstant() || b.constant == 0))
    return apply(KGEN_STEP_MODULO, a.constant, b.constant);
  Size rest = a.splitBy(b).second;
  if (rest.least() >= 0 && rest.most() < b.least())
    return rest;
  return Size::of({KGEN_STEP_MODULO, rest, b, std::min<int64_t>(b.least() + 1, 0),
                   std::max<int64_t>(b.most() - 1, 0),
                   fmt::format("({} % {})", bracketed(rest), bracketed(b))});
}

Size atLeast(const Size &a, const Size &b) {
  if (a.isConstant() && b.isConstant())
    return a.constant >= b.constant;
  Size excess = a - b;
  return Size::of({KGEN_STEP_AT_LEAST, excess, 0, excess.least() >= 0, excess.most() >= 0,
                   fmt::format("({} >= 0)", excess.text())});
}

bool operator==(const Size &a, const Size &b) {
  return a.constant == b.constant &&
         llvm::equal(a.variablePart(), b.variablePart(), [](const auto &x, const auto &y) {
           return x.first == y.first && x.second.coefficient == y.second.coefficient;
         });
}

int64_t Size::divisor() const {
  int64_t common = std::abs(constant);
  for (const Term &term : llvm::make_second_range(variablePart()))
    common = std::gcd(common, term.coefficient);
  return common;
}

bool Size::isModest() const {
  constexpr size_t longestText = 1000;
  constexpr int64_t largest = int64_t{1} << 31;
  size_t length = 0;
  for (const std::string &key : llvm::make_first_range(variablePart()))
    length += key.size() + 16;
  return length <= longestText && lowest >= -largest && highest <= largest;
}

std::string Size::text() const {
  std::string all;
  auto add = [&](int64_t coefficient, const std::string &what) {
    all += all.empty() ? (coefficient < 0 ? "-" : "") : (coefficient < 0 ? " - " : " + ");
    std::string number = std::to_string(coefficient).substr(coefficient < 0);
    all += what.empty() ? number : number == "1" ? what : number + " * " + what;
  };
  for (const auto &[key, term] : variablePart())
    add(term.coefficient, key);
  if (constant != 0 || !terms)
    add(constant, "");
  return all;
}

std::vector<int64_t> Size::parameters() const {
  std::vector<int64_t> all;
  for (const Term &term : llvm::make_second_range(variablePart())) {
    for (const auto &factor : term.factors) {
      if (factor->operation == KGEN_STEP_PARAMETER)
        all.push_back(factor->first.constant);
      llvm::append_range(all, factor->first.parameters());
      llvm::append_range(all, factor->second.parameters());
    }
  }
  llvm::sort(all);
  all.erase(llvm::unique(all), all.end());
  return all;
}

int64_t Size::evaluate(std::span<const int64_t> parameters) const {
  int64_t sum = constant;
  for (const Term &term : llvm::make_second_range(variablePart())) {
    int64_t product = term.coefficient;
    for (const auto &factor : term.factors)
      product *= factor->operation == KGEN_STEP_PARAMETER
                     ? parameters[factor->first.constant]
                     : apply(factor->operation, factor->first.evaluate(parameters),
                             factor->second.evaluate(parameters));
    sum += product;
  }
  return sum;
}

} // namespace kgen::frontend
