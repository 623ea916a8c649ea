// Built-in functions that work on each element, and conversions.
#include "compiler/frontend/Builtins.h"
#include "compiler/frontend/Operators.h"

#include <fmt/format.h>

namespace kgen::frontend {
namespace {

using row::Fn;
using row::Storage;

Operand floatArgument(const BuiltinCall &call) { return toFloat(call.emitter, call[0], call.name); }

template <Fn Function>
Operand ofFloat(const BuiltinCall &call) {
  return call.emitter.map(Function, floatArgument(call));
}

Operand absolute(const BuiltinCall &call) {
  return call.emitter.map(Fn::Abs, asNumber(call[0], call.name));
}

Operand softplus(const BuiltinCall &call) {
  Emitter &emitter = call.emitter;
  return emitter.map(Fn::Neg,
                     emitter.map(Fn::LogSigmoid, emitter.map(Fn::Neg, floatArgument(call))));
}

Operand silu(const BuiltinCall &call) {
  Operand x = floatArgument(call);
  return call.emitter.map(Fn::Mul, {x, call.emitter.map(Fn::Sigmoid, x)});
}

Operand pick(Emitter &emitter, Fn fn, const Operand &a, const Operand &b) {
  auto operands = unify(emitter, {a, b});
  if (operands.front().kind == Kind::Boolean)
    fn = fn == Fn::Maximum ? Fn::Or : Fn::And;
  return emitter.map(fn, operands);
}

template <Fn Function>
Operand extreme(const BuiltinCall &call) {
  return pick(call.emitter, Function, call[0], call[1]);
}

Operand clampBetween(Emitter &emitter, const Operand &x, const Operand &low, const Operand &high) {
  return pick(emitter, Fn::Minimum, pick(emitter, Fn::Maximum, x, low), high);
}

Operand clamp(const BuiltinCall &call) {
  return clampBetween(call.emitter, asNumber(call[0], call.name), call[1], call[2]);
}

Operand where(const BuiltinCall &call) {
  if (call[0].asValue().kind != Kind::Boolean)
    fail(Problem::KindMismatch, call[0].at,
         fmt::format("where takes a boolean condition, not {}", call[0].describe()),
         "compare it, as in x != 0");
  auto sides = unify(call.emitter, {call[1], call[2]});
  return call.emitter.map(Fn::Where, {call[0], sides[0], sides[1]});
}

Operand toF32(const BuiltinCall &call) {
  return call.emitter.promote(call[0].asValue(), Kind::Float);
}

template <Storage Type>
Operand roundTo(const BuiltinCall &call) {
  return call.emitter.round(toF32(call), Type);
}

Operand toI32(const BuiltinCall &call) {
  const Operand &x = call[0].asValue();
  if (x.kind == Kind::Float)
    return call.emitter.map(Fn::ToInt, x);
  if (x.kind == Kind::Boolean)
    return call.emitter.promote(x, Kind::Integer);
  return clampBetween(call.emitter, x, Operand::ofInteger(INT32_MIN),
                      Operand::ofInteger(INT32_MAX));
}

Operand token(const BuiltinCall &call) {
  return call.emitter.create<row::TokenOp>({}, Kind::Integer);
}

constexpr Builtin builtins[] = {
    {"exp", "x", ofFloat<Fn::Exp>},
    {"log", "x", ofFloat<Fn::Log>},
    {"log1p", "x", ofFloat<Fn::Log1p>},
    {"sqrt", "x", ofFloat<Fn::Sqrt>},
    {"rsqrt", "x", ofFloat<Fn::Rsqrt>},
    {"tanh", "x", ofFloat<Fn::Tanh>},
    {"sigmoid", "x", ofFloat<Fn::Sigmoid>},
    {"logsigmoid", "x", ofFloat<Fn::LogSigmoid>},
    {"abs", "x", absolute},
    {"softplus", "x", softplus},
    {"silu", "x", silu},
    {"maximum", "a, b", extreme<Fn::Maximum>},
    {"minimum", "a, b", extreme<Fn::Minimum>},
    {"clamp", "x, lo, hi", clamp},
    {"where", "c, a, b", where},
    {"f32", "x", toF32},
    {"f16", "x", roundTo<Storage::F16>},
    {"bf16", "x", roundTo<Storage::BF16>},
    {"bits", "x", ofFloat<Fn::Bits>},
    {"row", "", token},
    {"erf", "x", ofFloat<Fn::Erf>, true},
    {"sin", "x", ofFloat<Fn::Sin>, true},
    {"cos", "x", ofFloat<Fn::Cos>, true},
    {"round", "x", ofFloat<Fn::Round>, true},
    {"floor", "x", ofFloat<Fn::Floor>, true},
    {"i32", "x", toI32, true},
    {"f8e4m3", "x", roundTo<Storage::F8E4M3>, true},
};

} // namespace

llvm::ArrayRef<Builtin> elementwiseBuiltins() { return builtins; }

} // namespace kgen::frontend
