// Built-in functions that reduce, select or reshape.
#include "compiler/frontend/Builtins.h"
#include "compiler/frontend/Limits.h"
#include "compiler/frontend/Operators.h"

#include <fmt/format.h>

namespace kgen::frontend {
namespace {

using row::Combiner;
using row::Fn;

bool isGiven(const Operand &argument) { return argument.form != Operand::Form::None; }

size_t axisOf(const BuiltinCall &call, const Operand &axis, llvm::ArrayRef<int64_t> shape,
              int64_t fallback) {
  int64_t index = isGiven(axis) ? axis.asConstantInteger("an axis") : fallback;
  auto rank = static_cast<int64_t>(shape.size());
  if (index < -rank || index >= rank)
    fail(Problem::Axis, isGiven(axis) ? axis.at : call.emitter.at,
         fmt::format("shape {} has no axis {}", describe(shape), index),
         "the body sees one token, so axis 0 is the first after T");
  return index < 0 ? index + rank : index;
}

int64_t positiveCount(const Operand &count, std::string_view what) {
  int64_t value = count.asConstantInteger(what);
  if (value < 1)
    fail(Problem::Range, count.at, fmt::format("{} must be at least 1, not {}", what, value));
  return value;
}

/// A value and one of its axes. Where no axis was given, that is the only one of the flat value.
struct Along {
  Operand x;
  size_t axis = 0;
  Shape kept; ///< What a reduction gives with keepdims.

  Along(const BuiltinCall &call, const Operand &input) : x(input), kept(input.rank(), 1) {
    if (isGiven(call[1])) {
      axis = axisOf(call, call[1], x.shape(), 0);
      kept.assign(x.shape().begin(), x.shape().end());
      kept[axis] = 1;
    } else {
      x = call.emitter.reshape(x, x.size());
    }
  }

  Operand finish(const BuiltinCall &call, const Operand &reduced) const {
    bool keeps = isGiven(call[2]) && call[2].asConstantBoolean("keepdims");
    return keeps ? call.emitter.reshape(reduced, kept) : reduced;
  }
};

template <Combiner How>
Operand reduction(const BuiltinCall &call) {
  if (How != Combiner::Sum && isGiven(call[1]) && call[1].isValue() &&
      (!call[1].isConstant() || call[1].kind == Kind::Float))
    fail(Problem::Arguments, call[1].at,
         fmt::format("{} reduces one value, and its second argument is an axis", call.name),
         fmt::format("to compare two values, write {}imum(a, b)", call.name));
  if (How != Combiner::Sum && isGiven(call[1]) && call[0].asValue().rank() == 0)
    fail(Problem::Axis, call[1].at, "a scalar has no axis",
         fmt::format("to compare two values, write {}imum(a, b)", call.name));
  Along along(call, How == Combiner::Sum ? asNumber(call[0], call.name) : call[0].asValue());
  return along.finish(call, call.emitter.reduce(How, along.x, along.axis, false));
}

Operand mean(const BuiltinCall &call) {
  Along along(call, toFloat(call.emitter, call[0], call.name));
  Operand total = call.emitter.reduce(Combiner::Sum, along.x, along.axis, false);
  Operand count = Operand::ofFloat(static_cast<double>(along.x.shape()[along.axis]));
  return along.finish(call, call.emitter.map(Fn::Div, {total, count}));
}

/// Booleans rank as 0 and 1.
Operand rankable(const BuiltinCall &call) {
  return call.emitter.promote(call[0], std::max(call[0].asValue().kind, Kind::Integer));
}

Operand argmax(const BuiltinCall &call) {
  Along along(call, rankable(call));
  Shape shape(along.x.shape());
  shape.erase(shape.begin() + along.axis);
  return along.finish(
      call, call.emitter.create<row::ArgmaxOp>(shape, Kind::Integer, along.x.value, along.axis));
}

Operand cumsum(const BuiltinCall &call) {
  Along along(call, asNumber(call[0], call.name));
  return call.emitter.create<row::CumsumOp>(along.x.shape(), along.x.kind, along.x.value,
                                            along.axis);
}

Operand softmax(const BuiltinCall &call) {
  Emitter &emitter = call.emitter;
  Operand x = toFloat(emitter, call[0], call.name);
  size_t axis = axisOf(call, call[1], x.shape(), -1);
  Operand largest = emitter.reduce(Combiner::Max, x, axis, axis > 0);
  Operand powers = emitter.map(Fn::Exp, emitter.map(Fn::Sub, {x, largest}));
  return emitter.map(Fn::Div, {powers, emitter.reduce(Combiner::Sum, powers, axis, axis > 0)});
}

Operand topk(const BuiltinCall &call) {
  Operand x = rankable(call);
  Shape shape(x.shape());
  int64_t length = shape[axisOf(call, {}, shape, -1)], count = positiveCount(call[1], "topk's k");
  if (count > limits::topKCount)
    fail(Problem::Limit, call[1].at, fmt::format("topk of {} passes the limit of 64", count));
  if (length > limits::topKAxis)
    call.emitter.fail(
        Problem::Limit, fmt::format("topk along an axis of {} passes the limit of 4096", length),
        "reshape, pick k within each group, and pick again; for one pick without NaN, use argmax");
  if (count > length)
    fail(Problem::Range, call[1].at,
         fmt::format("topk cannot pick {} of {} elements", count, length));
  shape.back() = count;
  return call.emitter.create<row::TopKOp>(shape, Kind::Integer, x.value);
}

Operand take(const BuiltinCall &call) {
  const Operand &x = call[0].asValue(), &ids = call[1].asValue();
  if (ids.kind != Kind::Integer)
    fail(Problem::KindMismatch, ids.at,
         fmt::format("take's ids are integers, not {}", ids.describe()));
  // As in NumPy, a leading axis of 1 broadcasts.
  bool fits = x.rank() > 0 && x.rank() == ids.rank();
  Shape shape(ids.shape());
  for (size_t axis = 0; fits && axis + 1 < shape.size(); ++axis) {
    int64_t size = x.shape()[axis];
    fits = size == shape[axis] || size == 1 || shape[axis] == 1;
    shape[axis] = std::max(size, shape[axis]);
  }
  if (!fits)
    call.emitter.fail(
        Problem::ShapeMismatch,
        fmt::format("take needs shapes that differ only in their last axis, not {} and {}",
                    describe(x.shape()), describe(ids.shape())),
        "to gather along the first axis, write x[ids]");
  Shape source = shape;
  source.back() = x.shape().back();
  mlir::Value input = call.emitter.broadcast(x, source).value;
  return call.emitter.create<row::TakeOp>(shape, x.kind, input,
                                          call.emitter.broadcast(ids, shape).value);
}

Operand isin(const BuiltinCall &call) {
  if (call[1].asValue().rank() != 1)
    fail(Problem::ShapeMismatch, call[1].at,
         fmt::format("isin's second argument must be 1-D, not of shape {}",
                     describe(call[1].shape())),
         "reshape it, or compare with '=='");
  auto operands = unify(call.emitter, call.arguments);
  return call.emitter.create<row::IsInOp>(call[0].shape(), Kind::Boolean,
                                          call.emitter.materialize(operands[0]), operands[1].value);
}

Operand reshape(const BuiltinCall &call) {
  const Operand &x = call[0].asValue();
  Shape shape;
  std::optional<size_t> inferred;
  for (const Operand &size : call.rest) {
    bool infers = !inferred && size.asConstantInteger("a size") == -1;
    if (infers)
      inferred = shape.size();
    shape.push_back(infers ? 1 : positiveCount(size, "a size"));
  }
  call.emitter.checkLimits(shape);
  int64_t count = mlir::ShapedType::getNumElements(shape);
  bool fits = inferred ? x.size() % count == 0 : x.size() == count;
  if (inferred)
    shape[*inferred] = fits ? x.size() / count : -1;
  if (!fits)
    call.emitter.fail(Problem::ShapeMismatch,
                      fmt::format("cannot reshape {} to {}", describe(x.shape()), describe(shape)),
                      fmt::format("the sizes must multiply to {}", x.size()));
  return call.emitter.reshape(x, shape);
}

Operand transpose(const BuiltinCall &call) {
  llvm::ArrayRef<int64_t> shape = call[0].asValue().shape();
  if (shape.size() != 2)
    call.emitter.fail(Problem::ShapeMismatch,
                      fmt::format("transpose takes a 2-D value, not shape {}", describe(shape)),
                      shape.size() == 1 ? "for a column, write x[:, None]" : "");
  return call.emitter.view(call[0], {shape[1], shape[0]}, 0, {1, shape[1]});
}

Operand concat(const BuiltinCall &call) {
  Emitter &emitter = call.emitter;
  if (call.rest.empty())
    emitter.fail(Problem::Arguments, "concat has nothing to join",
                 "write concat(a, b, ..., axis=0)");
  auto parts = unify(emitter, call.rest);
  for (Operand &part : parts)
    if (part.rank() == 0)
      part = emitter.reshape(part, 1);
  Shape shape(parts.front().shape());
  size_t axis = axisOf(call, call[0], shape, 0);
  int64_t length = 0;
  for (auto [part, written] : llvm::zip(parts, call.rest)) {
    if (part.rank() == shape.size())
      length += shape[axis] = part.shape()[axis];
    if (part.shape() != llvm::ArrayRef(shape))
      fail(Problem::ShapeMismatch, written.at,
           fmt::format("concat cannot join shapes {} and {} along axis {}",
                       describe(parts.front().shape()), describe(part.shape()), axis),
           "all other axes must be equal");
  }
  if (parts.size() == 1)
    return parts.front();
  shape[axis] = length;
  return emitter.create<row::ConcatOp>(
      shape, parts.front().kind,
      llvm::map_to_vector(parts, [](const Operand &part) { return part.value; }), axis);
}

Operand arange(const BuiltinCall &call) {
  return call.emitter.create<row::IotaOp>(positiveCount(call[0], "arange's n"), Kind::Integer);
}

Operand full(const BuiltinCall &call) {
  int64_t count = positiveCount(call[0], "full's n");
  const Operand &x = call[1].asValue();
  if (x.rank() > 1 || (x.size() != 1 && x.size() != count))
    fail(Problem::ShapeMismatch, x.at,
         fmt::format("full cannot fill shape [{}] from shape {}", count, describe(x.shape())),
         "give it a scalar");
  return call.emitter.broadcast(x, count);
}

Operand size(const BuiltinCall &call) {
  call[1].asConstantInteger("an axis");
  if (call[0].form != Operand::Form::Table)
    return Operand::ofInteger(call[0].asValue().shape()[axisOf(call, call[1], call[0].shape(), 0)]);
  Shape shape = {0};
  llvm::append_range(shape, call[0].table.getShape().asArrayRef());
  size_t axis = axisOf(call, call[1], shape, 0);
  if (axis == 0)
    call.emitter.fail(Problem::Table, "a table's height is not known until run time",
                      "if the kernel needs it, pass it as a scalar input");
  return Operand::ofInteger(shape[axis]);
}

constexpr Builtin builtins[] = {
    {"sum", "x, axis=, keepdims=", reduction<Combiner::Sum>},
    {"max", "x, axis=, keepdims=", reduction<Combiner::Max>},
    {"min", "x, axis=, keepdims=", reduction<Combiner::Min>},
    {"mean", "x, axis=, keepdims=", mean},
    {"softmax", "x, axis=", softmax},
    {"topk", "x, k", topk},
    {"take", "x, ids", take},
    {"isin", "a, b", isin},
    {"reshape", "x, ...", reshape},
    {"transpose", "x", transpose},
    {"concat", "..., axis=", concat},
    {"arange", "n", arange},
    {"full", "n, x", full},
    {"size", "x, axis", size},
    {"argmax", "x, axis=, keepdims=", argmax, true},
    {"cumsum", "x, axis=", cumsum, true},
};

} // namespace

llvm::ArrayRef<Builtin> axisBuiltins() { return builtins; }

} // namespace kgen::frontend
