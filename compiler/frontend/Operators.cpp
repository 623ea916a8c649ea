#include "compiler/frontend/Operators.h"

#include "compiler/frontend/Limits.h"
#include "compiler/frontend/Padded.h"

#include <fmt/format.h>

namespace kgen::frontend {
namespace {

using row::Fn;

void checkRightOperand(Fn fn, const Operand &rhs) {
  if (fn == Fn::Shl || fn == Fn::Shr) {
    int64_t count = rhs.asConstantInteger("a shift count");
    if (count < 0 || count > 63)
      fail(Problem::Range, rhs.at, fmt::format("a shift count is from 0 to 63, not {}", count));
  }
  bool divides = fn == Fn::Div || fn == Fn::FloorDiv || fn == Fn::Mod;
  if (divides && rhs.isConstant() &&
      (rhs.kind == Kind::Float ? rhs.constant.real == 0 : rhs.constant.integer == 0))
    fail(Problem::ZeroDivisor, rhs.at, "division by zero: this divisor is the constant 0",
         "check the parameters; for infinity, write inf");
}

void refuseFloats(Emitter &emitter, const Term::Operator &op, llvm::ArrayRef<Operand> operands) {
  bool isBitwise = row::factsOf(op.fn).takesBooleans;
  for (const Operand &x : operands)
    if (x.kind == Kind::Float)
      emitter.fail(Problem::KindMismatch,
                   fmt::format("'{}' takes integers{}, not {}", op.symbol,
                               isBitwise ? " or booleans" : "", x.describe()),
                   op.fn == Fn::Xor ? "'^' is exclusive or: for a square, write x * x"
                   : isBitwise ? "put each comparison in parentheses; bits(x) is a float's pattern"
                   : op.fn == Fn::FloorDiv ? "write floor(a / b)"
                   : op.fn == Fn::Mod
                       ? "write a - b * floor(a / b)"
                       : "i32(x) rounds toward zero, and bits(x) is a float's pattern");
}

Operand compare(Emitter &emitter, Fn fn, const Operand &lhs, const Operand &rhs) {
  bool isEquality = fn == Fn::Eq || fn == Fn::Ne;
  if (isEquality && lhs.form == Operand::Form::Type && rhs.form == Operand::Form::Type)
    return Operand::of(Kind::Boolean, Element::of((lhs.type == rhs.type) == (fn == Fn::Eq)));
  Kind kind = std::max(
      {lhs.asValue().kind, rhs.asValue().kind, isEquality ? Kind::Boolean : Kind::Integer});
  return emitter.map(fn, {emitter.promote(lhs, kind), emitter.promote(rhs, kind)});
}

/// Rounds toward zero and saturates at 64 bits, 22 of them at a time. Each step is exact.
Operand toLong(Emitter &emitter, const Operand &x) {
  auto with = [&](Fn fn, const Operand &a, double b) {
    return emitter.map(fn, {a, Operand::ofFloat(b)});
  };
  Operand rest = with(Fn::Minimum, with(Fn::Maximum, x, -0x1p63), 0x1p63),
          total = Operand::ofInteger(0);
  for (int place : {44, 22, 0}) {
    Operand digit = emitter.map(Fn::ToInt, with(Fn::Mul, rest, std::ldexp(1.0, -place)));
    rest = emitter.map(
        Fn::Sub, {rest, with(Fn::Mul, emitter.map(Fn::ToFloat, digit), std::ldexp(1.0, place))});
    total = emitter.map(Fn::Add, {total, emitter.map(Fn::Shl, {digit, Operand::ofInteger(place)})});
  }
  return emitter.map(Fn::Where, {with(Fn::Ge, x, 0x1p63), Operand::ofInteger(INT64_MAX), total});
}

} // namespace

Operand asNumber(const Operand &x, std::string_view user) {
  if (x.asValue().kind == Kind::Boolean)
    fail(Problem::KindMismatch, x.at,
         fmt::format("arithmetic on booleans: '{}' takes numbers, not {}", user, x.describe()),
         "convert with f32(x) or i32(x), or choose with where(x, a, b)");
  return x;
}

Operand toFloat(Emitter &emitter, const Operand &x, std::string_view user) {
  return emitter.promote(asNumber(x, user), Kind::Float);
}

llvm::SmallVector<Operand, 3> unify(Emitter &emitter, llvm::ArrayRef<Operand> operands) {
  Kind kind = Kind::Boolean;
  for (const Operand &x : operands)
    kind = std::max(kind, x.asValue().kind);
  return llvm::map_to_vector<3>(operands,
                                [&](const Operand &x) { return emitter.promote(x, kind); });
}

Operand convert(Emitter &emitter, const Operand &x, row::Storage type) {
  const row::TypeFacts &facts = row::factsOf(type);
  if (facts.isFloat) {
    Operand real = emitter.promote(x.asValue(), Kind::Float);
    return type == row::Storage::F32 ? real : emitter.round(real, type);
  }
  if (facts.isBool)
    return x.asValue().kind == Kind::Boolean ? x
                                             : compare(emitter, Fn::Ne, x, Operand::ofInteger(0));
  if (x.asValue().kind == Kind::Boolean)
    return emitter.promote(x, Kind::Integer);
  int64_t bits = 8 * facts.bytes;
  Operand whole = x.kind == Kind::Integer                  ? x
                  : bits < 32 || type == row::Storage::I32 ? emitter.map(Fn::ToInt, x)
                                                           : toLong(emitter, x);
  if (bits == 64 || (x.kind == Kind::Float && type == row::Storage::I32))
    return whole;
  int64_t most = facts.isSigned ? llvm::maxIntN(bits) : static_cast<int64_t>(llvm::maxUIntN(bits));
  return emitter.map(
      Fn::Minimum,
      {emitter.map(Fn::Maximum, {whole, Operand::ofInteger(facts.isSigned ? ~most : 0)}),
       Operand::ofInteger(most)});
}

Operand applyOperator(Emitter &emitter, const Term::Operator &op,
                      llvm::ArrayRef<Operand> operands) {
  const row::FnFacts &facts = row::factsOf(op.fn);
  if (facts.compares)
    return compare(emitter, op.fn, operands[0], operands[1]);
  for (const Operand &x : operands)
    facts.takesBooleans ? x.asValue() : asNumber(x, op.symbol);
  if (!facts.takesFloats)
    refuseFloats(emitter, op, operands);
  checkRightOperand(op.fn, operands.back());
  if (op.fn == Fn::Div)
    return emitter.map(op.fn, {emitter.promote(operands[0], Kind::Float),
                               emitter.promote(operands[1], Kind::Float)});
  return emitter.map(op.fn, unify(emitter, operands));
}

Operand applyMatmul(Emitter &emitter, const Operand &lhs, const Operand &rhs) {
  if (std::max(asNumber(lhs, "@").kind, asNumber(rhs, "@").kind) != Kind::Float)
    emitter.fail(
        Problem::KindMismatch, "'@' takes floats, not integers",
        "multiply with '*' and sum the shared axis to stay exact; f32(x) is exact up to 2^24");
  llvm::ArrayRef<Size> left = lhs.shape(), right = rhs.shape();
  auto message = [&] {
    return fmt::format("'@' cannot multiply shapes {} and {}", describe(left), describe(right));
  };
  if (left.empty() || left.size() > 2 || right.empty() || right.size() > 2)
    emitter.fail(Problem::ShapeMismatch, message(),
                 "it takes 1-D and 2-D values; otherwise write sum(a * b, axis=...)");
  Size depth = emitter.agree(
      left.back(), right.front(), message,
      left.back() == right.back()     ? "to sum over the last axis of both, write a @ transpose(b)"
      : left.front() == right.front() ? "to sum over the first axis of both, write transpose(a) @ b"
                                      : "the left's last size must equal the right's first");
  Shape shape(left.drop_back());
  llvm::append_range(shape, right.drop_front());
  auto operands = unify(emitter, {lhs, rhs});
  size_t axis = left.size() - 1;
  Operand a = slice(emitter, operands[0], axis, 0, depth),
          b = slice(emitter, operands[1], 0, 0, depth);
  // A sum stops at the true depth, and a matrix product runs on through the padding.
  if (!isExact(depth) &&
      llvm::product_of(capacitiesOf(shape)) * depth.capacity() <= limits::perTokenElements) {
    Shape columns(a.shape());
    columns.append(right.size() - 1, 1);
    return emitter.reduce(row::Combiner::Sum,
                          emitter.map(Fn::Mul, {emitter.reshape(a, columns), b}), axis, false);
  }
  a = pad(emitter, a, axis, Operand::ofFloat(0));
  b = pad(emitter, b, 0, Operand::ofFloat(0));
  return emitter.create<row::MatmulOp>(shape, Kind::Float, a.value, b.value);
}

} // namespace kgen::frontend
