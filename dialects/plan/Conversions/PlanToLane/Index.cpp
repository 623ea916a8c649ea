#include "dialects/plan/Conversions/PlanToLane/Index.h"

#include <numeric>

namespace kgen::lane {

Index Index::operator+(const Index &other) const {
  Index sum = *this;
  sum.constant += other.constant;
  for (Term term : other.terms) {
    auto *place =
        llvm::partition_point(sum.terms, [&](Term t) { return t.atom->id < term.atom->id; });
    if (place != sum.terms.end() && place->atom == term.atom)
      place->coefficient += term.coefficient;
    else
      sum.terms.insert(place, term);
  }
  return sum;
}

Index Index::operator*(int64_t factor) const {
  if (factor == 0)
    return 0;
  Index product = *this;
  product.constant *= factor;
  for (Term &term : product.terms)
    term.coefficient *= factor;
  return product;
}

int64_t Index::most() const {
  int64_t most = constant;
  for (Term term : terms)
    most += term.coefficient * term.atom->most;
  return most;
}

size_t Index::depth() const {
  size_t depth = 0;
  for (Term term : terms)
    depth = std::max(depth, term.atom->depth);
  return depth;
}

int64_t Index::alignment(int64_t limit) const {
  for (Term term : terms)
    limit = std::gcd(limit, term.coefficient);
  return limit;
}

Index::Split Index::splitByDivisorOf(int64_t number) const {
  std::set<int64_t, std::greater<>> units{number, 1};
  for (Term term : terms)
    for (int64_t unit : std::vector(units.begin(), units.end()))
      units.insert(std::gcd(unit, term.coefficient));
  for (int64_t unit : units) {
    Split split{unit, constant / unit, constant % unit};
    for (Term term : terms) {
      if (term.coefficient % unit == 0)
        split.quotient.terms.push_back({term.atom, term.coefficient / unit});
      else
        split.remainder.terms.push_back(term);
    }
    if (split.remainder.most() < unit)
      return split;
  }
  llvm_unreachable("a unit of 1 leaves no remainder");
}

llvm::hash_code Index::hash() const {
  llvm::hash_code code = llvm::hash_value(constant);
  for (Term term : terms)
    code = llvm::hash_combine(code, term.atom->id, term.coefficient);
  return code;
}

} // namespace kgen::lane
