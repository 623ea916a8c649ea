// Built-in functions that work on each element, and conversions.
#include "compiler/frontend/Builtins.h"
#include "compiler/frontend/Operators.h"

#include <fmt/format.h>

namespace kgen::frontend {
namespace {

using row::Fn;

Operand floatArgument(const BuiltinCall &call) { return toFloat(call.emitter, call[0], call.name); }

Operand ofFloat(const BuiltinCall &call) {
  return call.emitter.map(*row::symbolizeFn(call.name), floatArgument(call));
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

Operand toType(const BuiltinCall &call) {
  return convert(call.emitter, call[0], *row::symbolizeStorage(call.name));
}

Operand ceiling(const BuiltinCall &call) {
  Emitter &emitter = call.emitter;
  return emitter.map(Fn::Neg, emitter.map(Fn::Floor, emitter.map(Fn::Neg, floatArgument(call))));
}

Operand given(const BuiltinCall &call) {
  row::TensorAttr tensor = call[0].tensor;
  if (!tensor)
    fail(Problem::Arguments, call[0].at, "given takes the name of a declared tensor",
         "mark that tensor optional, and write given(NAME)");
  return tensor.isOptional() ? call.emitter.create<row::GivenOp>({}, Kind::Boolean, tensor)
                             : Operand::of(Kind::Boolean, Element::of(true));
}

Operand token(const BuiltinCall &call) {
  return call.emitter.create<row::TokenOp>({}, Kind::Integer);
}

/// Those that are more than one row of the tables of functions and types.
constexpr Builtin composites[] = {
    {"abs", "x", absolute},
    {"softplus", "x", softplus},
    {"silu", "x", silu},
    {"maximum", "a, b", extreme<Fn::Maximum>},
    {"minimum", "a, b", extreme<Fn::Minimum>},
    {"clamp", "x, lo, hi", clamp},
    {"where", "c, a, b", where},
    {"row", "", token},
    {"ceil", "x", ceiling, true},
    {"given", "tensor", given, true},
};

} // namespace

llvm::ArrayRef<Builtin> elementwiseBuiltins() {
  static const std::vector<Builtin> builtins = [] {
    std::vector<Builtin> all(std::begin(composites), std::end(composites));
    for (Fn fn : llvm::enum_seq_inclusive(Fn{}, Fn{row::getMaxEnumValForFn()},
                                          llvm::force_iteration_on_noniterable_enum))
      if (const row::FnFacts &facts = row::factsOf(fn); facts.isBuiltin)
        all.push_back({row::stringifyFn(fn), "x", ofFloat, !facts.isReserved});
    constexpr std::string_view reserved[] = {"f32", "f16", "bf16"};
    for (const row::TypeFacts &type : runtime::typeFacts)
      all.push_back({type.name, "x", toType, !llvm::is_contained(reserved, type.name)});
    return all;
  }();
  return builtins;
}

} // namespace kgen::frontend
