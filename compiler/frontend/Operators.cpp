#include "compiler/frontend/Operators.h"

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

Operand gather(Emitter &emitter, const Operand &x, const Operand &ids) {
  if (ids.asValue().kind != Kind::Integer)
    fail(Problem::KindMismatch, ids.at,
         fmt::format("an index is an integer, not {}", ids.describe()),
         ids.kind == Kind::Boolean ? "shapes are static: use where(mask, x, fill), with a fill "
                                     "that changes nothing, such as 0 for sum or -inf for max"
                                   : "convert it with i32(x), which rounds toward zero");
  Shape shape(ids.shape());
  if (x.form == Operand::Form::Table) {
    llvm::append_range(shape, x.table.getShape().asArrayRef());
    return emitter.create<row::LookupOp>(shape, x.kind, x.table, emitter.materialize(ids));
  }
  llvm::append_range(shape, x.shape().drop_front());
  return emitter.create<row::GatherOp>(shape, x.kind, x.value, ids.value, 0);
}

/// An index or a slice's bound, which may be at most `last`.
int64_t constantIndex(const Operand &index, int64_t size, int64_t last) {
  int64_t value = index.asConstantInteger("an index or a slice's bound");
  if (value < 0)
    fail(Problem::Index, index.at, fmt::format("index {} is negative", value),
         value < -size ? ""
                       : fmt::format("count from the start: write {}, or size(x, axis) - {}",
                                     size + value, -value));
  if (value > last)
    fail(Problem::Index, index.at,
         fmt::format("index {} is out of range for an axis of size {}", value, size));
  return value;
}

/// The view that constant indices select, built one item at a time.
struct Selection {
  Shape shape, strides;
  int64_t offset = 0;

  void addAxis(int64_t size, int64_t stride) {
    shape.push_back(size);
    strides.push_back(stride);
  }

  void narrow(const Term::Subscript::Item &item, llvm::ArrayRef<Operand> bounds, int64_t size,
              int64_t stride) {
    if (!item.isSlice && bounds.front().form == Operand::Form::Computed)
      fail(Problem::Index, item.at, "a run-time index cannot stand beside another index",
           "index in two steps, as in x[ids][:, 0], or use take(x, ids) for the last axis");
    int64_t low = item.hasLow ? constantIndex(bounds.front(), size, size - !item.isSlice) : 0;
    if (item.isSlice) {
      int64_t high = item.hasHigh ? constantIndex(bounds.back(), size, size) : size;
      if (low >= high)
        fail(Problem::Index, item.at, fmt::format("the slice {}:{} is empty", low, high),
             "a slice stops before its second bound, and holds at least one element");
      addAxis(high - low, stride);
    }
    offset += low * stride;
  }
};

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
  llvm::ArrayRef<int64_t> left = lhs.shape(), right = rhs.shape();
  auto failShapes = [&](std::string help) {
    emitter.fail(
        Problem::ShapeMismatch,
        fmt::format("'@' cannot multiply shapes {} and {}", describe(left), describe(right)),
        std::move(help));
  };
  if (left.empty() || left.size() > 2 || right.empty() || right.size() > 2)
    failShapes("it takes 1-D and 2-D values; otherwise write sum(a * b, axis=...)");
  if (left.back() != right.front())
    failShapes(left.back() == right.back()
                   ? "to sum over the last axis of both, write a @ transpose(b)"
               : left.front() == right.front()
                   ? "to sum over the first axis of both, write transpose(a) @ b"
                   : "the left's last size must equal the right's first");
  Shape shape(left.drop_back());
  llvm::append_range(shape, right.drop_front());
  auto operands = unify(emitter, {lhs, rhs});
  return emitter.create<row::MatmulOp>(shape, Kind::Float, operands[0].value, operands[1].value);
}

Operand applySubscript(Emitter &emitter, const Term::Subscript &subscript, const Operand &x,
                       llvm::ArrayRef<Operand> indices) {
  bool isSingle = subscript.items.size() == 1 && !subscript.items.front().isSlice;
  if (isSingle && x.form == Operand::Form::Table) {
    if (indices[0].isConstant() && indices[0].asConstantInteger("an index") < 0)
      fail(Problem::Index, indices[0].at, "this index is negative");
    return gather(emitter, x, indices[0]);
  }
  if (isSingle && x.asValue().rank() > 0 && indices[0].form == Operand::Form::Computed)
    return gather(emitter, x, indices[0]);

  llvm::ArrayRef<int64_t> shape = x.asValue().shape();
  Shape strides = denseStrides(shape);
  Selection selection;
  size_t axis = 0;
  for (const Term::Subscript::Item &item : subscript.items) {
    llvm::ArrayRef<Operand> bounds = indices.take_front(item.hasLow + item.hasHigh);
    indices = indices.drop_front(bounds.size());
    if (!item.isSlice && bounds.front().form == Operand::Form::None) {
      selection.addAxis(1, 0);
      continue;
    }
    if (axis == shape.size())
      fail(Problem::Index, item.at, fmt::format("too many indices for {}", x.describe()),
           "the body sees one token, so a [T, ...] tensor has no T axis there");
    selection.narrow(item, bounds, shape[axis], strides[axis]);
    ++axis;
  }
  for (; axis < shape.size(); ++axis)
    selection.addAxis(shape[axis], strides[axis]);
  return emitter.view(x, selection.shape, selection.offset, selection.strides);
}

} // namespace kgen::frontend
