// The part of Builder that turns linear forms into values, and divides and clamps them.
#include "dialects/plan/Conversions/PlanToLane/Builder.h"

#include "llvm/Support/SaveAndRestore.h"

#include <numeric>

using namespace mlir;

namespace kgen::lane {
namespace {

/// Their addresses tell apart the things remembered about one index.
constexpr struct {
  char value, quotient, remainder, clamped;
} operations{};

constexpr auto noOverflow = arith::IntegerOverflowFlags::nsw | arith::IntegerOverflowFlags::nuw;

} // namespace

void Builder::addThreadBits(Value number) {
  firstThreadBit = atoms.size();
  for (unsigned bit = 0; bit < threadBits; ++bit)
    atoms.push_back({static_cast<unsigned>(atoms.size()), number, 1, depthOf(number), bit});
}

void Builder::withFreshThread(Value zero, function_ref<void()> body) {
  llvm::SaveAndRestore outer(firstThreadBit);
  addThreadBits(add(thread, zero));
  body();
}

Index Builder::threadField(int64_t first, int64_t count) {
  Index field;
  for (int64_t weight = 1; weight < count; weight *= 2)
    field = field + Index(&atoms[firstThreadBit + llvm::Log2_64(first * weight)]) * weight;
  return field;
}

Index Builder::indexOf(Value value, int64_t most) {
  if (APInt number; most == 0 || matchPattern(value, m_ConstantInt(&number)))
    return most == 0 ? 0 : number.getSExtValue();
  const Atom *&atom = atomOfValue[{value, most}];
  if (!atom)
    atom = &atoms.emplace_back(
        Atom{static_cast<unsigned>(atoms.size()), value, most, depthOf(value), {}});
  return Index(atom);
}

Value Builder::sumOfTerms(const Index &index, unsigned bits) {
  Type type = getIntegerType(bits);
  Value sum = constant(type, 0);
  ArrayRef<Index::Term> terms = index.getTerms();
  while (!terms.empty()) {
    auto [atom, coefficient] = terms.front();
    size_t length = 1;
    Value value = atom->value;
    if (atom->bit) {
      // Neighbouring thread bits whose weights double are one field.
      while (length < terms.size() && terms[length].atom->value == value &&
             terms[length].atom->id == atom->id + length &&
             terms[length].coefficient == coefficient << length)
        ++length;
      value = bitAnd(shr(value, *atom->bit), (1 << length) - 1);
    }
    value = createOrFold<arith::MulIOp>(resizeUnsigned(value, bits), constant(type, coefficient),
                                        noOverflow);
    sum = createOrFold<arith::AddIOp>(sum, value, noOverflow);
    terms = terms.drop_front(length);
  }
  return sum;
}

Value Builder::valueOf(const Index &index) {
  unsigned bits = llvm::isInt<32>(index.most()) ? 32 : 64;
  Value least = constant(getIntegerType(bits), index.least());
  if (index.isConstant())
    return least;
  return remember({nullptr, &operations.value, 0, index}, 0, [&]() -> Values {
    if (index.least() == 0)
      return {sumOfTerms(index, bits)};
    Value variable = resizeUnsigned(valueOf(index.variablePart()), bits);
    return {createOrFold<arith::AddIOp>(variable, least, noOverflow)};
  })[0];
}

Index Builder::derive(const void *operation, int64_t detail, const Index &index, int64_t most,
                      function_ref<Value(Value)> compute) {
  Value value = remember({nullptr, operation, detail, index}, 0,
                         [&]() -> Values { return {compute(valueOf(index))}; })[0];
  return indexOf(value, most);
}

std::pair<Index, Index> Builder::divide(const Index &index, int64_t divisor) {
  int64_t first = index.least() / divisor;
  Index rest = index + -first * divisor;
  if (rest.most() < divisor)
    return {first, rest};
  Index::Split split = rest.splitByDivisorOf(divisor);
  int64_t factor = divisor / split.unit;
  if (factor == 1)
    return {split.quotient + first, split.remainder};
  // Terms that divide exactly stay out of the run-time division.
  Index whole = first;
  Index mixed = split.quotient.least();
  for (auto [atom, coefficient] : split.quotient.getTerms()) {
    if (coefficient % factor == 0)
      whole = whole + Index(atom) * (coefficient / factor);
    else
      mixed = mixed + Index(atom) * coefficient;
  }
  Index quotient = derive(&operations.quotient, factor, mixed, mixed.most() / factor,
                          [&](Value v) { return binary<arith::DivUIOp>(v, factor); });
  Index remainder = derive(&operations.remainder, factor, mixed, factor - 1,
                           [&](Value v) { return binary<arith::RemUIOp>(v, factor); });
  return {whole + quotient, remainder * split.unit + split.remainder};
}

Clamped Builder::clamp(const Index &index, int64_t count, int64_t first) {
  if (index.least() >= first && index.most() < first + count)
    return {index + -first, nullptr};
  if (index.least() >= first + count || index.most() < first)
    return {0, boolean(false)};
  Index::Split split = index.splitByDivisorOf(std::gcd(count, first));
  const Index &units = split.quotient;
  int64_t low = first / split.unit;
  int64_t high = (first + count) / split.unit - 1;
  bool checksLow = units.least() < low;
  bool checksHigh = units.most() > high;
  int64_t bounds = low * (units.most() + 1) + std::min(high, units.most());
  Values known = remember({nullptr, &operations.clamped, bounds, units}, 0, [&]() -> Values {
    Value value = valueOf(units);
    Value inside = checksHigh ? min(value, high) : value;
    inside = checksLow ? max(inside, low) : inside;
    return {createOrFold<arith::SubIOp>(inside, constant(value.getType(), low), noOverflow),
            both(checksLow ? ge(value, low) : nullptr, checksHigh ? le(value, high) : nullptr)};
  });
  Index inside = indexOf(known[0], std::min(high, units.most()) - low);
  return {inside * split.unit + split.remainder, known[1]};
}

} // namespace kgen::lane
