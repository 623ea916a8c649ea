#include "dialects/plan/Conversions/PlanToLane/Builder.h"

using namespace mlir;
using arith::CmpFPredicate;
using arith::CmpIPredicate;

namespace kgen::lane {

Builder::Builder(func::FuncOp function, plan::TargetAttr target, bool defersStores)
    : ImplicitLocOpBuilder(UnknownLoc::get(function.getContext()), function.getContext()),
      target(target), function(function), defersStores(defersStores) {
  setInsertionPointToEnd(&function.front());
  scopes.push_back({&function.front(), {}, {}});
  thread = ThreadOp::create(*this, getI32Type());
  addThreadBits(thread);
}

std::pair<Value, Value> Builder::resolve(Operand a, Operand b) {
  Type type = (a.value ? a.value : b.value).getType();
  return {constant(type, a), constant(type, b)};
}

Value Builder::constant(Type type, Operand literal) {
  if (literal.value)
    return literal.value;
  TypedAttr attribute;
  if (type.isF32())
    attribute = getF32FloatAttr(static_cast<float>(literal.real));
  else
    attribute =
        getIntegerAttr(type, APInt(64, literal.integer).trunc(type.getIntOrFloatBitWidth()));
  Value &known = constants[attribute];
  if (!known) {
    InsertionGuard guard(*this);
    setInsertionPointToStart(&function.front());
    known = arith::ConstantOp::create(*this, attribute);
  }
  return known;
}

Value Builder::neg(Value x) {
  return x.getType().isF32() ? createOrFold<arith::NegFOp>(x) : sub(0, x);
}

Value Builder::abs(Value x) {
  return x.getType().isF32() ? createOrFold<math::AbsFOp>(x) : max(x, neg(x));
}

Value Builder::compare(CmpFPredicate real, CmpIPredicate integer, Operand a, Operand b) {
  auto [x, y] = resolve(a, b);
  return x.getType().isF32() ? createOrFold<arith::CmpFOp>(real, x, y)
                             : createOrFold<arith::CmpIOp>(integer, x, y);
}

Value Builder::lt(Operand a, Operand b) {
  return compare(CmpFPredicate::OLT, CmpIPredicate::slt, a, b);
}
Value Builder::le(Operand a, Operand b) {
  return compare(CmpFPredicate::OLE, CmpIPredicate::sle, a, b);
}
Value Builder::eq(Operand a, Operand b) {
  return compare(CmpFPredicate::OEQ, CmpIPredicate::eq, a, b);
}
Value Builder::ne(Operand a, Operand b) {
  return compare(CmpFPredicate::UNE, CmpIPredicate::ne, a, b);
}

Value Builder::isNan(Value x) { return createOrFold<arith::CmpFOp>(CmpFPredicate::UNO, x, x); }

Value Builder::select(Value condition, Operand a, Operand b) {
  auto [x, y] = resolve(a, b);
  return condition ? createOrFold<arith::SelectOp>(condition, x, y) : x;
}

Value Builder::max(Operand a, Operand b) {
  auto [x, y] = resolve(a, b);
  return x.getType().isF32() ? select(gt(x, y), x, y) : binary<arith::MaxSIOp>(x, y);
}

Value Builder::min(Operand a, Operand b) {
  auto [x, y] = resolve(a, b);
  return x.getType().isF32() ? select(lt(x, y), x, y) : binary<arith::MinSIOp>(x, y);
}

Value Builder::fma(Value a, Operand b, Operand c) {
  if (!has(Feature::Fma))
    return add(mul(a, b), c);
  return math::FmaOp::create(*this, a, constant(a.getType(), b), constant(a.getType(), c));
}

Value Builder::resize(Value x, unsigned bits) {
  if (x.getType().getIntOrFloatBitWidth() < bits)
    return createOrFold<arith::ExtSIOp>(getIntegerType(bits), x);
  return resizeUnsigned(x, bits);
}

Value Builder::resizeUnsigned(Value x, unsigned bits) {
  unsigned now = x.getType().getIntOrFloatBitWidth();
  if (now == bits)
    return x;
  return now < bits ? createOrFold<arith::ExtUIOp>(getIntegerType(bits), x)
                    : createOrFold<arith::TruncIOp>(getIntegerType(bits), x);
}

Value Builder::helper(StringRef name, ValueRange arguments,
                      function_ref<Value(Builder &, ValueRange)> body) {
  if (!has(Feature::Calls))
    return body(*this, arguments);
  auto callee = function->getParentOfType<ModuleOp>().lookupSymbol<func::FuncOp>(name);
  if (!callee) {
    OpBuilder before(function);
    callee =
        func::FuncOp::create(before, getLoc(), name, getFunctionType(arguments.getTypes(), {}));
    Block *entry = callee.addEntryBlock();
    Builder inner(callee, target, false);
    Value result = body(inner, entry->getArguments());
    func::ReturnOp::create(inner, result);
    inner.thread.getDefiningOp()->erase();
    callee.setType(getFunctionType(arguments.getTypes(), result.getType()));
  }
  return func::CallOp::create(*this, callee, arguments).getResult(0);
}

Value Builder::scratch(Type element, int64_t count, StringAttr name) {
  InsertionGuard guard(*this);
  setInsertionPointAfterValue(thread);
  return ScratchOp::create(*this, name ? NameLoc::get(name) : getLoc(),
                           LLVM::LLVMPointerType::get(getContext(), target.getLocalSpace()),
                           element, count);
}

} // namespace kgen::lane
