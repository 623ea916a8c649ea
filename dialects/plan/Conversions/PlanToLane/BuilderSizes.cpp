// The part of Builder that keeps indices within lengths which are known only at run time.
#include "dialects/plan/Conversions/PlanToLane/Builder.h"

#include <numeric>

using namespace mlir;
using kgen::row::SizeAttr;

namespace kgen::lane {
namespace {

/// Their addresses tell apart the things remembered about one size.
constexpr struct {
  char value, shifted, scaled, pieces;
} sizeOperations{};

constexpr auto neverWraps = arith::IntegerOverflowFlags::nsw | arith::IntegerOverflowFlags::nuw;

unsigned bitsFor(int64_t least, int64_t most) {
  return llvm::isInt<32>(least) && llvm::isInt<32>(most) ? 32 : 64;
}

/// Equal for all multiples of one scalar.
SizeAttr scalarOf(SizeAttr size) {
  return SizeAttr::get(size.getContext(), 1, size.getSlot(), 0, 0, size.getFactor(),
                       size.getDivisor());
}

/// Equal for all the indices of one run, and for all multiples of one scalar.
Builder::Key factOf(const Index &index, SizeAttr count) {
  Index::Split split = index.splitByDivisorOf(count.getMultiple());
  SizeAttr scalar = scalarOf(count);
  return {nullptr, scalar.getAsOpaquePointer(), count.getMultiple() / split.unit, split.quotient};
}

} // namespace

Value Builder::valueOf(SizeAttr size, unsigned bits, int64_t unit) {
  int64_t multiple = size.getMultiple() / unit;
  if (size.isConstant())
    return constant(getIntegerType(bits), multiple);
  Value scalar = sizes[size.getSlot()];
  if (int64_t divisor = size.getDivisor(); divisor > 1)
    scalar = remember(
        {&sizeOperations.pieces, scalar.getAsOpaquePointer(), size.getFactor(), divisor}, 0, [&] {
          Value elements = mul(resize(scalar, 32), size.getFactor());
          return Values{arith::DivUIOp::create(*this, add(elements, divisor - 1),
                                               constant(getI32Type(), divisor))};
        })[0];
  return remember({&sizeOperations.value, scalar.getAsOpaquePointer(), multiple, bits}, 0,
                  [&] { return Values{mul(resize(scalar, bits), multiple)}; })[0];
}

bool Builder::isBelow(const Index &index, SizeAttr count) const {
  return index.most() < count.getLeast() ||
         (!count.isConstant() && knownBelow.contains(factOf(index, count)));
}

void Builder::assumeBelow(const Index &index, SizeAttr count) {
  if (count.isConstant())
    return;
  // A fact must keep the loop's own atom, or it would be trusted outside the loop too.
  Key fact = factOf(index, count);
  if (!fact.index.isConstant() && fact.index.depth() == index.depth())
    knownBelow.insert(fact);
}

Clamped Builder::limit(const Index &index, SizeAttr count, SizeAttr shift) {
  if (shift && shift.isConstant() && shift.getMultiple() >= 0)
    return limit(index + shift.getMultiple(), count);
  if (!shift && isBelow(index, count))
    return {index, nullptr};
  if (count.getMost() < 1)
    return {0, boolean(false)};
  if (!shift && count.isConstant())
    return clamp(index, count.getMultiple());
  Index::Split split =
      index.splitByDivisorOf(std::gcd(count.getMultiple(), shift ? shift.getMultiple() : 0));
  Key key{count.getAsOpaquePointer(), shift.getAsOpaquePointer(), split.unit, split.quotient};
  Values known = remember(key, 0, [&]() -> Values {
    unsigned bits =
        bitsFor(shift ? shift.getLeast() : 0,
                std::max(index.most() + (shift ? std::abs(shift.getMost()) : 0), count.getMost()));
    Value units = resizeUnsigned(valueOf(split.quotient), bits),
          end = valueOf(count, bits, split.unit);
    if (shift)
      units = add(units, valueOf(shift, bits, split.unit));
    Value inside = min(units, sub(end, 1));
    return {shift || count.getLeast() < 1 ? max(inside, 0) : inside,
            both(lt(units, end), shift ? ge(units, 0) : nullptr)};
  });
  Index inside = indexOf(known[0], count.getMost() / split.unit - 1) * split.unit + split.remainder;
  if (count.getLeast() > 0)
    assumeBelow(inside, count);
  return {inside, known[1]};
}

Index Builder::shift(const Index &index, SizeAttr start, SizeAttr count, bool isSafe) {
  if (!isSafe)
    return limit(index, count, start).index;
  Index moved = index + (start.isConstant() ? start.getMultiple() : 0);
  if (!start.isConstant() || moved.most() >= count.getMost()) {
    // The lanes keep their own terms, so a CPU still sees that they are neighbours. All the other
    // terms become one atom, whose bound is closer than the sum of theirs.
    Index own = moved.least(), rest;
    int64_t unit = start.isConstant() ? 0 : start.getMultiple();
    for (auto [atom, coefficient] : moved.getTerms()) {
      Index &part = atom->bit ? own : rest;
      part = part + Index(atom) * coefficient;
      unit = atom->bit ? unit : std::gcd(unit, coefficient);
    }
    int64_t most = unit == 0 ? 0 : (count.getMost() - 1 - own.most()) / unit;
    if (most < 1)
      return limit(index, count, start).index;
    Value units = remember(
        {&sizeOperations.shifted, start.getAsOpaquePointer(), unit, rest}, 0, [&]() -> Values {
          unsigned bits = bitsFor(0, count.getMost());
          Value sum = resizeUnsigned(valueOf(divide(rest, unit).first), bits);
          return {start.isConstant()
                      ? sum
                      : createOrFold<arith::AddIOp>(sum, valueOf(start, bits, unit), neverWraps)};
        })[0];
    moved = own + indexOf(units, most) * unit;
  }
  assumeBelow(moved, count);
  return moved;
}

Index Builder::scale(const Index &index, SizeAttr size) {
  if (size.isConstant())
    return index * size.getMultiple();
  int64_t most = index.most() * (size.getMost() / size.getMultiple());
  Value product =
      remember({&sizeOperations.scaled, size.getAsOpaquePointer(), 0, index}, 0, [&]() -> Values {
        unsigned bits = bitsFor(0, most);
        return {mul(resizeUnsigned(valueOf(index), bits), valueOf(size, bits, size.getMultiple()))};
      })[0];
  return indexOf(product, most) * size.getMultiple();
}

} // namespace kgen::lane
