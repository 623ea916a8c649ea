// Built-in functions that reduce, select or reshape.
#include "compiler/frontend/Builtins.h"
#include "compiler/frontend/Limits.h"
#include "compiler/frontend/Operators.h"
#include "compiler/frontend/Padded.h"

#include <fmt/format.h>

namespace kgen::frontend {
namespace {

using row::Combiner;
using row::Fn;

bool isGiven(const Operand &argument) { return argument.form != Operand::Form::None; }

size_t axisOf(const BuiltinCall &call, const Operand &axis, llvm::ArrayRef<Size> shape,
              int64_t fallback) {
  int64_t index = isGiven(axis) ? axis.asConstantInteger("an axis") : fallback;
  auto rank = static_cast<int64_t>(shape.size());
  if (index < -rank || index >= rank)
    fail(Problem::Axis, isGiven(axis) ? axis.at : call.emitter.at,
         fmt::format("shape {} has no axis {}", describe(shape), index),
         "the body sees one token, so axis 0 is the first after T");
  return index < 0 ? index + rank : index;
}

bool isOverTokens(const BuiltinCall &call) { return call[1].form == Operand::Form::TokenAxis; }

/// What loses to every element of that kind, even at a tie.
Operand lowest(Kind kind, double real) {
  return kind == Kind::Float ? Operand::ofFloat(real) : Operand::ofInteger(INT64_MIN);
}

/// A value and one of its axes. Where no axis was given, that is the only one of the flat value.
struct Along {
  Operand x;
  size_t axis = 0;
  Shape kept; ///< What a reduction gives with keepdims.

  /// To flatten padded rows would move them, so a reduction takes those one axis at a time.
  Along(const BuiltinCall &call, const Operand &input, std::optional<Combiner> combiner = {})
      : x(input), kept(input.rank(), 1) {
    if (isGiven(call[1])) {
      axis = axisOf(call, call[1], x.shape(), 0);
      kept.assign(x.shape().begin(), x.shape().end());
      kept[axis] = 1;
    } else {
      while (combiner && x.rank() > 1 && !isExact(x.shape().drop_front()))
        x = call.emitter.reduce(*combiner, x, x.rank() - 1, false);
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
  if (isOverTokens(call))
    return reduceAcrossTokens(call, How);
  if (How != Combiner::Sum && isGiven(call[1]) && call[1].isValue() &&
      (!call[1].isConstant() || call[1].kind == Kind::Float))
    fail(Problem::Arguments, call[1].at,
         fmt::format("{} reduces one value, and its second argument is an axis", call.name),
         fmt::format("to compare two values, write {}imum(a, b)", call.name));
  if (How != Combiner::Sum && isGiven(call[1]) && call[0].asValue().rank() == 0)
    fail(Problem::Axis, call[1].at, "a scalar has no axis",
         fmt::format("to compare two values, write {}imum(a, b)", call.name));
  Along along(call, How == Combiner::Sum ? asNumber(call[0], call.name) : call[0].asValue(), How);
  return along.finish(call, call.emitter.reduce(How, along.x, along.axis, false));
}

Operand mean(const BuiltinCall &call) {
  Along along(call, toFloat(call.emitter, call[0], call.name), Combiner::Sum);
  Operand total = call.emitter.reduce(Combiner::Sum, along.x, along.axis, false);
  Operand count = call.emitter.promote(
      call.emitter.ofSize(isGiven(call[1]) ? along.x.shape()[along.axis] : call[0].size()),
      Kind::Float);
  return along.finish(call, call.emitter.map(Fn::Div, {total, count}));
}

/// Booleans rank as 0 and 1.
Operand rankable(const BuiltinCall &call) {
  return call.emitter.promote(call[0], std::max(call[0].asValue().kind, Kind::Integer));
}

Operand argmax(const BuiltinCall &call) {
  Along along(call, rankable(call));
  expectSome(call.emitter, along.x.shape()[along.axis], "argmax");
  call.emitter.uses.reduces = true;
  along.x = pad(call.emitter, along.x, along.axis, lowest(along.x.kind, -HUGE_VAL));
  Shape shape(along.x.shape());
  shape.erase(shape.begin() + along.axis);
  return along.finish(
      call, call.emitter.create<row::ArgmaxOp>(shape, Kind::Integer, along.x.value, along.axis,
                                               call.emitter.liveOf(along.x.shape()[along.axis])));
}

Operand cumsum(const BuiltinCall &call) {
  if (isOverTokens(call))
    return cumsumAcrossTokens(call);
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
  size_t axis = axisOf(call, {}, shape, -1);
  int64_t count = call[1].asConstantInteger("topk's k");
  positiveSize(call.emitter, call[1], "topk's k");
  if (count > limits::topKCount)
    fail(Problem::Limit, call[1].at, fmt::format("topk of {} passes the limit of 64", count),
         "for a threshold, use kth");
  if (shape[axis].most() > limits::topKAxis)
    call.emitter.fail(
        Problem::Limit,
        fmt::format("topk along an axis of {} passes the limit of 2^20", shape[axis].most()),
        "reshape, pick k within each group, and pick again");
  call.emitter.expect(
      atLeast(shape[axis], count), Problem::Range,
      [&] {
        return fmt::format("topk cannot pick {} of {} elements", count, x.shape().back().text());
      },
      "", call[1].at);
  shape.back() = count;
  call.emitter.uses.selects = true;
  return call.emitter.create<row::TopKOp>(shape, Kind::Integer,
                                          pad(call.emitter, x, axis, lowest(x.kind, NAN)).value,
                                          call.emitter.liveOf(x.shape()[axis]));
}

Operand kth(const BuiltinCall &call) {
  Emitter &emitter = call.emitter;
  Operand x = rankable(call), rank = call[1].asValue(), weights;
  Size length = x.shape()[axisOf(call, {}, x.shape(), -1)];
  expectSome(emitter, length, "kth");
  llvm::ArrayRef<Size> rows = x.shape().drop_back();
  auto fit = [&](const Operand &given, Position at, llvm::ArrayRef<Size> shape) {
    Shape common = emitter.commonShape({Operand::of(x.value, shape), given});
    if (common.size() != shape.size() ||
        !llvm::all_of_zip(common, shape,
                          [](const Size &a, const Size &b) { return b != 1 || a == 1; }))
      fail(Problem::ShapeMismatch, at,
           fmt::format("kth needs this to broadcast to {}, but it has shape {}", describe(shape),
                       describe(given.shape())),
           "give one k or p for each row, and one weight for each element");
    return emitter.broadcast(given, shape);
  };
  if (isGiven(call[2])) {
    // The sums must not fall as more elements join them.
    Operand given = toFloat(emitter, call[2], call.name), zero = Operand::ofFloat(0);
    weights = fit(emitter.map(Fn::Where, {emitter.map(Fn::Gt, {given, zero}), given, zero}),
                  call[2].at, x.shape());
    rank = toFloat(emitter, rank, call.name);
  } else if (rank.kind != Kind::Integer) {
    fail(Problem::KindMismatch, rank.at,
         fmt::format("kth's k is an integer, not {}", rank.describe()),
         "for a share of the weights, write kth(x, p, weights=w)");
  } else {
    rank = emitter.map(Fn::Minimum, {emitter.map(Fn::Maximum, {rank, Operand::ofInteger(1)}),
                                     emitter.ofSize(length)});
  }
  emitter.uses.searches = true;
  return emitter.create<row::KthOp>(rows, x.kind, x.value, fit(rank, call[1].at, rows).value,
                                    weights.value, emitter.liveOf(length));
}

Operand take(const BuiltinCall &call) {
  const Operand &x = call[0].asValue(), &ids = call[1].asValue();
  if (ids.kind != Kind::Integer)
    fail(Problem::KindMismatch, ids.at,
         fmt::format("take's ids are integers, not {}", ids.describe()));
  // As in NumPy, a leading axis of 1 broadcasts.
  auto message = [&] {
    return fmt::format("take needs shapes that differ only in their last axis, not {} and {}",
                       describe(x.shape()), describe(ids.shape()));
  };
  constexpr std::string_view help = "to gather along the first axis, write x[ids]";
  call.emitter.expect(x.rank() > 0 && x.rank() == ids.rank(), Problem::ShapeMismatch, message,
                      help);
  Shape shape(ids.shape());
  for (auto [size, own] : llvm::zip(shape, x.shape().drop_back()))
    if (own != 1)
      size = size == 1 ? own : call.emitter.agree(size, own, message, help);
  Shape source = shape;
  source.back() = x.shape().back();
  mlir::Value input = call.emitter.broadcast(x, source).value;
  return call.emitter.create<row::TakeOp>(
      shape, x.kind, input,
      call.emitter.broadcast(idsBelow(call.emitter, ids, source.back()), shape).value);
}

Operand isin(const BuiltinCall &call) {
  if (call[1].asValue().rank() != 1)
    fail(Problem::ShapeMismatch, call[1].at,
         fmt::format("isin's second argument must be 1-D, not of shape {}",
                     describe(call[1].shape())),
         "reshape it, or compare with '=='");
  auto operands = unify(call.emitter, call.arguments);
  Emitter &emitter = call.emitter;
  Operand set = operands[1];
  if (!isExact(set.shape()))
    set = pad(emitter, set, 0, emitter.view(set, {}, 0, {}));
  Operand found = emitter.create<row::IsInOp>(call[0].shape(), Kind::Boolean,
                                              emitter.materialize(operands[0]), set.value);
  return set.size().least() > 0
             ? found
             : emitter.map(Fn::And, {found, emitter.ofSize(atLeast(set.size(), 1), Kind::Boolean)});
}

Operand reshape(const BuiltinCall &call) {
  const Operand &x = call[0].asValue();
  Shape shape;
  std::optional<size_t> inferred;
  for (const Operand &size : call.rest) {
    bool infers = !inferred && size.asSize("a size") == -1;
    if (infers)
      inferred = shape.size();
    shape.push_back(infers ? 1 : positiveSize(call.emitter, size, "a size"));
  }
  call.emitter.checkLimits(shape);
  Size count = product(shape),
       fits = inferred ? equals(remainder(x.size(), count), 0) : equals(x.size(), count);
  if (inferred)
    shape[*inferred] = -1;
  call.emitter.expect(
      fits, Problem::ShapeMismatch,
      [&] { return fmt::format("cannot reshape {} to {}", describe(x.shape()), describe(shape)); },
      fmt::format("the sizes must multiply to {}", x.size().text()));
  if (inferred)
    shape[*inferred] = quotient(x.size(), count);
  return call.emitter.reshape(x, shape);
}

Operand transpose(const BuiltinCall &call) {
  llvm::ArrayRef<Size> shape = call[0].asValue().shape();
  if (shape.size() != 2)
    call.emitter.fail(Problem::ShapeMismatch,
                      fmt::format("transpose takes a 2-D value, not shape {}", describe(shape)),
                      shape.size() == 1 ? "for a column, write x[:, None]" : "");
  return call.emitter.view(call[0], {shape[1], shape[0]}, 0, {1, shape[1].capacity()});
}

Operand concat(const BuiltinCall &call) {
  Emitter &emitter = call.emitter;
  if (call.rest.empty())
    emitter.fail(Problem::Arguments, "concat has nothing to join",
                 "write concat(a, b, ..., axis=0)");
  auto parts = unify(emitter, call.rest);
  for (Operand &part : parts)
    if (part.rank() == 0)
      part = emitter.reshape(part, Size(1));
  Shape shape(parts.front().shape());
  size_t axis = axisOf(call, call[0], shape, 0);
  for (auto [part, written] : llvm::zip(parts, call.rest)) {
    auto message = [&] {
      return fmt::format("concat cannot join shapes {} and {} along axis {}",
                         describe(parts.front().shape()), describe(part.shape()), axis);
    };
    constexpr std::string_view help = "all other axes must be equal";
    emitter.expect(part.rank() == shape.size(), Problem::ShapeMismatch, message, help, written.at);
    for (size_t other = 0; other < shape.size(); ++other) {
      if (other == axis)
        continue;
      emitter.agree(shape[other], part.shape()[other], message, help, written.at);
      part = slice(emitter, part, other, 0, shape[other]);
    }
  }
  return join(emitter, parts, axis);
}

Operand arange(const BuiltinCall &call) {
  return call.emitter.create<row::IotaOp>(positiveSize(call.emitter, call[0], "arange's n"),
                                          Kind::Integer);
}

Operand full(const BuiltinCall &call) {
  Size count = positiveSize(call.emitter, call[0], "full's n");
  const Operand &x = call[1].asValue();
  if (x.rank() > 1 || (x.size() != 1 && x.size() != count))
    fail(
        Problem::ShapeMismatch, x.at,
        fmt::format("full cannot fill shape [{}] from shape {}", count.text(), describe(x.shape())),
        "give it a scalar");
  return call.emitter.broadcast(x, count);
}

Operand size(const BuiltinCall &call) {
  call[1].asConstantInteger("an axis");
  if (call[0].form != Operand::Form::Table)
    return call.emitter.ofSize(
        call[0].asValue().shape()[axisOf(call, call[1], call[0].shape(), 0)]);
  Shape shape = {0};
  llvm::append_range(shape, call[0].axes);
  size_t axis = axisOf(call, call[1], shape, 0);
  return axis == 0 ? call.emitter.create<row::HeightOp>({}, Kind::Integer, call[0].tensor)
                   : call.emitter.ofSize(shape[axis]);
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
    {"kth", "x, k, weights=", kth, true},
};

} // namespace

Size positiveSize(Emitter &emitter, const Operand &count, std::string_view what) {
  Size size = count.asSize(what);
  emitter.expect(
      atLeast(size, 1), Problem::Range,
      [&] {
        return fmt::format(fmt::runtime(size.isConstant() ? "{} must be at least 1, not {}"
                                                          : "{} must be at least 1, but {} is not"),
                           what, size.text());
      },
      "", count.at);
  return size;
}

llvm::ArrayRef<Builtin> axisBuiltins() { return builtins; }

} // namespace kgen::frontend
