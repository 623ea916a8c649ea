#include "compiler/frontend/Emitter.h"

#include "compiler/frontend/Limits.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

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
  if (x.form == Operand::Form::Computed)
    fail(Problem::NotConstant, x.at,
         fmt::format("{} must be a constant {}, but this is computed at run time", what, wanted),
         "constants come from literals, parameters and size(); a name that a repeat binds again is "
         "none");
  bool isFraction = kind == Kind::Integer && x.isConstant() && x.kind == Kind::Float;
  fail(Problem::KindMismatch, x.at,
       fmt::format("{} must be a constant {}, not {}", what, wanted, x.describe()),
       isFraction ? "'/' always gives a float: to divide integers and round down, write '//'" : "");
}

} // namespace

Operand Operand::of(Kind kind, Element constant) {
  Operand result;
  result.form = Form::Constant;
  result.kind = kind;
  result.constant = constant;
  return result;
}

Operand Operand::of(mlir::Value value) {
  Operand result;
  result.form = Form::Computed;
  result.kind = kindOfType(row::kindOf(value));
  result.value = value;
  return result;
}

Operand Operand::of(row::Storage type) {
  Operand result;
  result.form = Form::Type;
  result.type = type;
  return result;
}

llvm::ArrayRef<int64_t> Operand::shape() const {
  return value ? row::shapeOf(value) : llvm::ArrayRef<int64_t>();
}

std::string Operand::describe() const {
  if (form == Form::Type)
    return "the type " + row::stringifyStorage(type).str();
  if (!isValue())
    return form == Form::Table ? "a table" : "None";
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
         fmt::format("write {}[ids]", table.getName().str()));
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

std::string describe(llvm::ArrayRef<int64_t> shape) {
  return fmt::format("[{}]", fmt::join(shape, ", "));
}

Shape denseStrides(llvm::ArrayRef<int64_t> shape) {
  Shape strides(shape.size(), 1);
  for (size_t axis = shape.size(); axis > 1; --axis)
    strides[axis - 2] = strides[axis - 1] * shape[axis - 1];
  return strides;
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

Operand Emitter::standIn(mlir::Type type) {
  mlir::Value &value = standIns[type];
  if (!value)
    value = sketch->addArgument(type, builder.getUnknownLoc());
  return Operand::of(value);
}

void Emitter::checkLimits(llvm::ArrayRef<int64_t> shape) const {
  if (shape.size() > limits::rank)
    fail(Problem::Limit,
         fmt::format("a value of rank {} passes the limit of rank 4 within a token", shape.size()),
         "merge axes that stay together");
  uint64_t count = 1;
  for (int64_t size : shape)
    count = llvm::SaturatingMultiply<uint64_t>(count, size);
  if (count > limits::elements)
    fail(Problem::Limit,
         fmt::format("shape {} passes the limit of 2^31 elements (2^20 in a per-token value)",
                     describe(shape)));
}

mlir::RankedTensorType Emitter::typeOf(llvm::ArrayRef<int64_t> shape, Kind kind) {
  checkLimits(shape);
  if (kind == Kind::Float)
    return mlir::RankedTensorType::get(shape, builder.getF32Type());
  return mlir::RankedTensorType::get(shape, builder.getIntegerType(kind == Kind::Integer ? 64 : 1));
}

Operand Emitter::broadcast(const Operand &x, llvm::ArrayRef<int64_t> shape) {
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
  Shape strides = denseStrides(x.shape());
  for (auto [stride, size] : llvm::zip(strides, x.shape()))
    if (size == 1)
      stride = 0;
  strides.insert(strides.begin(), shape.size() - x.rank(), 0);
  return view(x, shape, 0, strides);
}

Operand Emitter::view(const Operand &x, llvm::ArrayRef<int64_t> shape, int64_t offset,
                      const Shape &strides) {
  if (x.isConstant())
    return shape.empty() ? x : broadcast(x, shape);
  if (x.shape() == shape && offset == 0 && strides == denseStrides(shape))
    return x;
  return create<row::ViewOp>(shape, x.kind, x.value, offset, strides);
}

Operand Emitter::reshape(const Operand &x, llvm::ArrayRef<int64_t> shape) {
  return view(x, shape, 0, denseStrides(shape));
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

Shape Emitter::commonShape(llvm::ArrayRef<Operand> operands) const {
  Shape common;
  for (const Operand &operand : operands) {
    llvm::ArrayRef<int64_t> shape = operand.shape();
    Shape merged = common;
    if (shape.size() > merged.size())
      merged.insert(merged.begin(), shape.size() - merged.size(), 1);
    for (auto [size, other] : llvm::zip(llvm::reverse(merged), llvm::reverse(shape))) {
      if (size != other && size != 1 && other != 1)
        fail(Problem::ShapeMismatch,
             fmt::format("shapes {} and {} do not broadcast", describe(common), describe(shape)),
             common.size() != shape.size() && common.front() == shape.front()
                 ? "axes are matched from the last: add one with x[:, None], or reduce with "
                   "keepdims=true"
                 : "matched from the last axis, sizes must be equal or 1");
      size = std::max(size, other);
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
  Shape shape = commonShape(operands);
  checkLimits(shape);
  auto inputs =
      llvm::map_to_vector(operands, [&](const Operand &x) { return broadcast(x, shape).value; });
  return create<row::MapOp>(shape, resultKind(fn, kind), fn, inputs);
}

Operand Emitter::reduce(row::Combiner combiner, const Operand &x, size_t axis, bool keepAxis) {
  Shape shape(x.shape());
  shape.erase(shape.begin() + axis);
  Operand result = create<row::ReduceOp>(shape, x.kind, combiner, x.value, axis);
  if (keepAxis)
    shape.insert(shape.begin() + axis, 1);
  return reshape(result, shape);
}

} // namespace kgen::frontend
