#include "compiler/frontend/Emitter.h"

#include "compiler/frontend/Habits.h"
#include "compiler/frontend/Limits.h"
#include "compiler/frontend/Padded.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <numeric>

namespace kgen::frontend {
namespace {

using row::Fn;

Kind resultKind(Fn fn, Kind operands) {
  const row::FnFacts &facts = row::factsOf(fn);
  if (facts.givesBooleans)
    return Kind::Boolean;
  if (facts.givesFloats)
    return Kind::Float;
  return facts.givesIntegers ? Kind::Integer : operands;
}

void expectConstant(const Operand &x, Kind kind, std::string_view what) {
  std::string_view wanted = kind == Kind::Integer ? "integer" : "boolean";
  if (x.isConstant() && x.kind == kind)
    return;
  if (x.form == Operand::Form::TokenAxis)
    x.asValue();
  if (x.formula && x.kind == kind)
    fail(Problem::NotConstant, x.at,
         fmt::format("{} must be a constant {}, but this depends on a range", what, wanted),
         "give that parameter a fixed value or a list, as in [64, 128]");
  if (x.form == Operand::Form::Computed && !x.formula)
    fail(Problem::NotConstant, x.at,
         fmt::format("{} must be a constant {}, but this is computed at run time", what, wanted),
         "constants come from literals, parameters and size(); a name that a repeat binds again is "
         "none");
  bool isFraction = kind == Kind::Integer && x.isConstant() && x.kind == Kind::Float;
  fail(Problem::KindMismatch, x.at,
       fmt::format("{} must be a constant {}, not {}", what, wanted, x.describe()),
       isFraction ? "'/' always gives a float: to divide integers and round down, write '//'" : "");
}

/// Nothing if the call cannot compute it.
std::optional<Size> applyToSizes(Fn fn, Kind kind, llvm::ArrayRef<Operand> operands) {
  auto formulas = llvm::map_to_vector(
      operands, [](const Operand &x) { return x.formula.value_or(x.constant.integer); });
  if (!llvm::all_of(formulas, std::mem_fn(&Size::isModest)))
    return std::nullopt;
  const Size &a = formulas.front(), &b = formulas.back();
  bool areBooleans = kind == Kind::Boolean;
  switch (fn) {
  case Fn::Add:
    return a + b;
  case Fn::Sub:
    return a - b;
  case Fn::Mul:
    return a * b;
  case Fn::Neg:
    return 0 - a;
  case Fn::FloorDiv:
    return quotient(a, b);
  case Fn::Mod:
    return remainder(a, b);
  case Fn::Ge:
    return atLeast(a, b);
  case Fn::Le:
    return atLeast(b, a);
  case Fn::Gt:
    return atLeast(a, b + 1);
  case Fn::Lt:
    return atLeast(b, a + 1);
  case Fn::Eq:
    return equals(a, b);
  case Fn::Ne:
    return 1 - equals(a, b);
  case Fn::And:
    return areBooleans ? std::optional(a * b) : std::nullopt;
  case Fn::Or:
    return areBooleans ? std::optional(either(a, b)) : std::nullopt;
  case Fn::Xor:
    return areBooleans ? std::optional(1 - equals(a, b)) : std::nullopt;
  case Fn::Not:
    return (areBooleans ? 1 : -1) - a;
  default:
    return std::nullopt;
  }
}

} // namespace

Operand Operand::of(Kind kind, Element constant) {
  Operand result;
  result.form = Form::Constant;
  result.kind = kind;
  result.constant = constant;
  return result;
}

Operand Operand::of(mlir::Value value) { return of(value, shapeOf(row::shapeOf(value))); }

Operand Operand::of(mlir::Value value, llvm::ArrayRef<Size> shape) {
  Operand result;
  result.form = Form::Computed;
  result.kind = kindOfType(row::kindOf(value));
  result.value = value;
  result.axes.assign(shape.begin(), shape.end());
  return result;
}

Operand Operand::of(row::Storage type) {
  Operand result;
  result.form = Form::Type;
  result.type = type;
  return result;
}

Size Operand::size() const { return product(shape()); }

std::string Operand::describe() const {
  if (form == Form::Type)
    return "the type " + row::stringifyStorage(type).str();
  if (!isValue())
    return form == Form::Table ? "a table" : form == Form::TokenAxis ? "T" : "None";
  std::string_view noun = kind == Kind::Float     ? "float"
                          : kind == Kind::Integer ? "integer"
                                                  : "boolean";
  if (rank() == 0)
    return fmt::format("{} {}", kind == Kind::Integer ? "an" : "a", noun);
  return fmt::format("{}s of shape {}", noun, frontend::describe(shape()));
}

std::string Operand::spell() const {
  if (form == Form::Type)
    return row::stringifyStorage(type).str();
  if (formula)
    return formula->text();
  if (kind == Kind::Boolean)
    return constant.integer ? "true" : "false";
  if (kind == Kind::Integer)
    return std::to_string(constant.integer);
  std::string text = fmt::format("{}", constant.real);
  return text.find_first_of(".en") == std::string::npos ? text + ".0" : text;
}

const Operand &Operand::asValue() const {
  if (form == Form::Table)
    fail(Problem::Table, at, "a table of run-time height can only be gathered from",
         fmt::format("write {}[ids]", tensor.getName().str()));
  if (form == Form::TokenAxis)
    fail(Problem::UnknownName, at, "unknown name 'T'", helpForName("T"));
  if (!isValue())
    fail(Problem::KindMismatch, at, fmt::format("expected a value, but this is {}", describe()));
  return *this;
}

int64_t Operand::asConstantInteger(std::string_view what) const {
  expectConstant(*this, Kind::Integer, what);
  return constant.integer;
}

bool Operand::asConstantBoolean(std::string_view what) const {
  expectConstant(*this, Kind::Boolean, what);
  return constant.integer != 0;
}

Size Operand::asSize(std::string_view what) const {
  return formula && kind == Kind::Integer ? *formula : asConstantInteger(what);
}

Size Operand::asCondition(std::string_view what) const {
  return formula && kind == Kind::Boolean ? *formula : asConstantBoolean(what);
}

std::string describe(llvm::ArrayRef<Size> shape) {
  return fmt::format("[{}]", fmt::join(llvm::map_to_vector(shape, std::mem_fn(&Size::text)), ", "));
}

Extents capacitiesOf(llvm::ArrayRef<Size> shape) {
  return llvm::map_to_vector<4>(shape, std::mem_fn(&Size::capacity));
}

Shape shapeOf(llvm::ArrayRef<int64_t> extents) { return {extents.begin(), extents.end()}; }

Extents denseStrides(llvm::ArrayRef<Size> shape) {
  Extents strides(shape.size(), 1);
  for (size_t axis = shape.size(); axis > 1; --axis)
    strides[axis - 2] = strides[axis - 1] * shape[axis - 1].capacity();
  return strides;
}

Size product(llvm::ArrayRef<Size> shape) {
  return std::accumulate(shape.begin(), shape.end(), Size(1), std::multiplies<>());
}

void Emitter::expect(const Size &condition, Problem problem,
                     llvm::function_ref<std::string()> message, std::string_view help,
                     std::optional<Position> place) {
  if (condition == 0)
    frontend::fail(problem, place.value_or(at), message(), std::string(help));
  if (!condition.isConstant())
    sizes.addCheck(condition, message());
}

Size Emitter::agree(const Size &a, const Size &b, llvm::function_ref<std::string()> message,
                    std::string_view help, std::optional<Position> place) {
  if (a != b)
    expect(equals(a, b), Problem::ShapeMismatch, message, help, place);
  return b.isConstant() ? b : a;
}

Size Emitter::asEven(const Size &size, std::string_view what) {
  auto message = [&] {
    return fmt::format("{} is {}, but must be even: f4e2m1 has two values in a byte", what,
                       size.text());
  };
  expect(equals(remainder(size, 2), 0), Problem::Range, message);
  return quotient(size, 2) * 2;
}

Operand Emitter::ofSize(const Size &size, Kind kind) {
  if (size.isConstant())
    return Operand::of(kind, Element::of(size.constantPart()));
  Operand result =
      create<row::SizeOp>({}, Kind::Integer, sizes.attributeOf(builder.getContext(), size));
  if (kind == Kind::Boolean)
    result = create<row::MapOp>({}, kind, Fn::Ne,
                                mlir::ValueRange{result.value, materialize(Operand::ofInteger(0))});
  result.formula = size;
  return result;
}

mlir::Location Emitter::locate(Position position, size_t depth) {
  while (fileNames.size() <= position.file)
    fileNames.push_back(builder.getStringAttr(files[fileNames.size()].path.native()));
  mlir::Location place =
      mlir::FileLineColLoc::get(fileNames[position.file], position.line, position.column);
  if (depth == 0)
    return place;
  Call &call = calls[depth - 1];
  if (!call.location)
    call.location = locate(call.at, depth - 1);
  return mlir::CallSiteLoc::get(place, call.location);
}

mlir::Location Emitter::location() { return locate(at, calls.size()); }

mlir::Value Emitter::standIn(mlir::Type type) {
  mlir::Value &value = standIns[type];
  if (!value)
    value = sketch->addArgument(type, builder.getUnknownLoc());
  return value;
}

void Emitter::checkLimits(llvm::ArrayRef<Size> shape) const {
  if (shape.size() > limits::rank)
    fail(Problem::Limit,
         fmt::format("a value of rank {} passes the limit of rank 4 within a token", shape.size()),
         "merge axes that stay together");
  uint64_t count = 1;
  for (int64_t size : capacitiesOf(shape))
    count = llvm::SaturatingMultiply<uint64_t>(count, size);
  if (count > limits::elements)
    fail(Problem::Limit,
         fmt::format("shape {} passes the limit of 2^31 elements (2^20 in a per-token value)",
                     describe(shape)));
}

mlir::RankedTensorType Emitter::typeOf(llvm::ArrayRef<Size> shape, Kind kind) {
  checkLimits(shape);
  if (kind == Kind::Float)
    return mlir::RankedTensorType::get(capacitiesOf(shape), builder.getF32Type());
  return mlir::RankedTensorType::get(capacitiesOf(shape),
                                     builder.getIntegerType(kind == Kind::Integer ? 64 : 1));
}

Operand Emitter::broadcast(const Operand &x, llvm::ArrayRef<Size> shape) {
  if (x.isConstant()) {
    mlir::Attribute value;
    if (x.kind == Kind::Float)
      value = builder.getF64FloatAttr(x.constant.real);
    else if (x.kind == Kind::Integer)
      value = builder.getI64IntegerAttr(x.constant.integer);
    else
      value = builder.getBoolAttr(x.constant.integer != 0);
    return create<row::ConstantOp>(shape, x.kind, value);
  }
  if (x.shape() == shape)
    return x;
  Operand fitted = x;
  for (auto [axis, wanted] : llvm::enumerate(shape.take_back(x.rank())))
    if (x.shape()[axis] != 1 && x.shape()[axis] != wanted)
      fitted = slice(*this, fitted, axis, 0, wanted);
  Extents strides = denseStrides(fitted.shape());
  for (auto [stride, size] : llvm::zip(strides, x.shape()))
    if (size == 1)
      stride = 0;
  strides.insert(strides.begin(), shape.size() - x.rank(), 0);
  return view(fitted, shape, 0, strides);
}

Operand Emitter::view(const Operand &x, llvm::ArrayRef<Size> shape, int64_t offset,
                      const Extents &strides) {
  if (x.isConstant())
    return shape.empty() ? x : broadcast(x, shape);
  if (offset != 0 || capacitiesOf(x.shape()) != capacitiesOf(shape) ||
      strides != denseStrides(shape))
    return create<row::ViewOp>(shape, x.kind, x.value, offset, strides);
  return x.shape() == shape ? x : Operand::of(x.value, shape);
}

Operand Emitter::reshape(const Operand &x, llvm::ArrayRef<Size> shape) {
  return isExact(x.shape()) && isExact(shape) ? view(x, shape, 0, denseStrides(shape))
                                              : reshapePadded(*this, x, shape);
}

Operand Emitter::promote(const Operand &x, Kind kind) {
  if (x.kind == kind)
    return x;
  if (kind == Kind::Float)
    return map(Fn::ToFloat, x);
  return map(Fn::Where, {x, Operand::ofInteger(1), Operand::ofInteger(0)});
}

Operand Emitter::round(const Operand &x, row::Storage storage) {
  if (x.isConstant())
    return Operand::of(x.kind, stored(storage, x.constant));
  return create<row::RoundOp>(x.shape(), x.kind, storage, x.value);
}

Shape Emitter::commonShape(llvm::ArrayRef<Operand> operands) {
  Shape common;
  for (const Operand &operand : operands) {
    llvm::ArrayRef<Size> shape = operand.shape();
    Shape merged = common;
    if (shape.size() > merged.size())
      merged.insert(merged.begin(), shape.size() - merged.size(), 1);
    for (auto [size, other] : llvm::zip(llvm::reverse(merged), llvm::reverse(shape))) {
      if (size == 1 || other == 1 || size == other) {
        size = size == 1 ? other : size;
        continue;
      }
      size = agree(
          size, other,
          [&] {
            return fmt::format("shapes {} and {} do not broadcast", describe(common),
                               describe(shape));
          },
          common.size() != shape.size() && common.front() == shape.front()
              ? "axes are matched from the last: add one with x[:, None], or reduce with "
                "keepdims=true"
              : "matched from the last axis, sizes must be equal or 1");
    }
    common = merged;
  }
  return common;
}

Operand Emitter::map(Fn fn, llvm::ArrayRef<Operand> operands) {
  Kind kind = operands.back().kind;
  if (llvm::all_of(operands, std::mem_fn(&Operand::isConstant))) {
    Element result{};
    applyElementwise(fn, kind,
                     llvm::map_to_vector(operands, [](const Operand &x) { return &x.constant; }),
                     {&result, 1});
    return Operand::of(resultKind(fn, kind), result);
  }
  if (llvm::all_of(operands, std::mem_fn(&Operand::isSize)))
    if (std::optional<Size> size = applyToSizes(fn, kind, operands))
      return ofSize(*size, resultKind(fn, kind));
  Shape shape = commonShape(operands);
  checkLimits(shape);
  auto inputs =
      llvm::map_to_vector(operands, [&](const Operand &x) { return broadcast(x, shape).value; });
  return create<row::MapOp>(shape, resultKind(fn, kind), fn, inputs);
}

Operand Emitter::reduce(row::Combiner combiner, const Operand &x, size_t axis, bool keepAxis) {
  Shape shape(x.shape());
  Size length = shape[axis];
  shape.erase(shape.begin() + axis);
  if (combiner != row::Combiner::Sum)
    expectSome(*this, length, "max or min");
  uses.reduces |= shape.empty();
  Operand result =
      length == 0 ? broadcast(Operand::of(x.kind, {.integer = 0}), shape)
                  : create<row::ReduceOp>(shape, x.kind, combiner, x.value, axis, liveOf(length));
  if (keepAxis)
    shape.insert(shape.begin() + axis, 1);
  return reshape(result, shape);
}

} // namespace kgen::frontend
