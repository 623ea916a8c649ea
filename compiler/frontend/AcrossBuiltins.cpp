// Built-in functions that count or reduce over the tokens of a call.
#include "compiler/frontend/Builtins.h"
#include "compiler/frontend/Limits.h"
#include "compiler/frontend/Operators.h"
#include "compiler/frontend/Padded.h"

#include <fmt/format.h>

namespace kgen::frontend {
namespace {

void refuseInRepeat(const BuiltinCall &call) {
  if (call.emitter.repeatDepth > 0)
    call.emitter.fail(
        Problem::Repeat, fmt::format("{} over the tokens cannot stand inside a repeat", call.name),
        "each use ends a launch: compute it before the repeat, or write the rounds out");
}

Operand integers(const BuiltinCall &call, std::string_view help) {
  refuseInRepeat(call);
  if (asNumber(call[0], call.name).kind != Kind::Integer)
    fail(Problem::KindMismatch, call[0].at,
         fmt::format("{} over the tokens takes integers, not {}", call.name, call[0].describe()),
         std::string(help));
  return call.emitter.broadcast(call[0], call[0].shape());
}

Operand terms(const BuiltinCall &call) {
  return integers(
      call, "a sum of floats would depend on their order: scale them, and convert with i64(x)");
}

/// The ids, with -1 for any that is padding or in no bin, and the number of bins.
std::pair<Operand, Size> idsAndBins(const BuiltinCall &call) {
  Emitter &emitter = call.emitter;
  Operand ids = integers(call, "convert them with i32(x)");
  Size bins = positiveSize(emitter, call[1], "the number of bins");
  if (bins.most() > limits::perTokenElements)
    fail(Problem::Limit, call[1].at, fmt::format("{} bins pass the limit of 2^20", bins.most()));
  return {padAll(emitter, idsBelow(emitter, ids, bins), Operand::ofInteger(-1)), bins};
}

Operand bincount(const BuiltinCall &call) {
  auto [ids, bins] = idsAndBins(call);
  return call.emitter.create<row::BincountOp>(bins, Kind::Integer, ids.value);
}

Operand cumcount(const BuiltinCall &call) {
  auto [ids, bins] = idsAndBins(call);
  return call.emitter.create<row::CumcountOp>(ids.shape(), Kind::Integer, ids.value,
                                              bins.capacity());
}

Operand tokens(const BuiltinCall &call) {
  return call.emitter.create<row::TokensOp>({}, Kind::Integer);
}

constexpr Builtin builtins[] = {
    {"bincount", "ids, n", bincount, true},
    {"cumcount", "ids, n", cumcount, true},
    {"tokens", "", tokens, true},
};

} // namespace

llvm::ArrayRef<Builtin> acrossBuiltins() { return builtins; }

Operand reduceAcrossTokens(const BuiltinCall &call, row::Combiner combiner) {
  Emitter &emitter = call.emitter;
  refuseInRepeat(call);
  if (call[2].isValue() && call[2].asConstantBoolean("keepdims"))
    fail(Problem::Arguments, call[2].at, "a value has no T axis to keep", "leave keepdims out");
  Operand x = combiner == row::Combiner::Sum
                  ? terms(call)
                  : emitter.promote(call[0].asValue(), std::max(call[0].kind, Kind::Integer));
  Operand total =
      emitter.create<row::AcrossOp>(x.shape(), x.kind, combiner, emitter.materialize(x));
  return call[0].kind == Kind::Boolean ? emitter.map(row::Fn::Gt, {total, Operand::ofInteger(0)})
                                       : total;
}

Operand cumsumAcrossTokens(const BuiltinCall &call) {
  Operand x = terms(call);
  return call.emitter.create<row::RunningOp>(x.shape(), x.kind, x.value);
}

} // namespace kgen::frontend
