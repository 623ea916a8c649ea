// Values while a spec is checked, and the row ops that compute them.
#pragma once

#include "compiler/frontend/Diagnostic.h"
#include "compiler/tensors/Elementwise.h"

namespace kgen::frontend {

using Shape = llvm::SmallVector<int64_t, 4>;

/// What an expression gives.
struct Operand {
  enum class Form : uint8_t { None, Constant, Computed, Type, Table };

  Form form = Form::None;
  Kind kind = Kind::Float;           ///< Of a constant or a computed value.
  row::Storage type{};               ///< Of a type.
  Position at;                       ///< Where the expression was written.
  Element constant = {.integer = 0}; ///< A constant is always a scalar.
  mlir::Value value;
  row::TensorAttr table;

  static Operand of(Kind kind, Element constant);
  static Operand ofFloat(double value) { return of(Kind::Float, Element::of(value)); }
  static Operand ofInteger(int64_t value) { return of(Kind::Integer, Element::of(value)); }
  static Operand of(mlir::Value value);
  static Operand of(row::Storage type);

  bool isConstant() const { return form == Form::Constant; }
  bool isValue() const { return isConstant() || form == Form::Computed; }
  llvm::ArrayRef<int64_t> shape() const;
  size_t rank() const { return shape().size(); }
  int64_t size() const { return value ? row::sizeOf(value) : 1; }
  std::string describe() const; ///< "floats of shape [4, 8]"
  std::string spell() const;    ///< A constant or a type, as a spec would write it.

  /// Each fails unless the operand is what its name says. `what` names the operand's role.
  const Operand &asValue() const;
  int64_t asConstantInteger(std::string_view what) const;
  bool asConstantBoolean(std::string_view what) const;
};

std::string describe(llvm::ArrayRef<int64_t> shape); ///< "[4, 8]"
Shape denseStrides(llvm::ArrayRef<int64_t> shape);

/// Builds ops at the current place in the spec, folds constants and enforces the limits on size.
/// It takes operands of the right kinds.
class Emitter {
public:
  Emitter(mlir::MLIRContext &context, const SourceFiles &files) : builder(&context), files(files) {}

  mlir::OpBuilder builder;
  Position at; ///< Where new ops and errors are located.

  [[noreturn]] void fail(Problem problem, std::string message, std::string help = {}) const {
    frontend::fail(problem, at, std::move(message), std::move(help));
  }

  /// From here on, builds no value op: one argument of `block` stands for all values of a type.
  void sketchIn(mlir::Block *block) { sketch = block; }

  void enterCall(Position call) { calls.push_back({call, {}}); }
  void leaveCall() { calls.pop_back(); }
  size_t callDepth() const { return calls.size(); }
  mlir::Location location();

  void checkLimits(llvm::ArrayRef<int64_t> shape) const;
  mlir::RankedTensorType typeOf(llvm::ArrayRef<int64_t> shape, Kind kind);

  template <class Op, class... Arguments>
  Operand create(llvm::ArrayRef<int64_t> shape, Kind kind, Arguments &&...arguments) {
    mlir::Type type = typeOf(shape, kind);
    if (sketch)
      return standIn(type);
    return Operand::of(
        Op::create(builder, location(), type, std::forward<Arguments>(arguments)...).getResult());
  }

  mlir::Value materialize(const Operand &x) { return broadcast(x, x.shape()).value; }
  /// The result is never a constant.
  Operand broadcast(const Operand &x, llvm::ArrayRef<int64_t> shape);
  Operand view(const Operand &x, llvm::ArrayRef<int64_t> shape, int64_t offset,
               const Shape &strides);
  Operand reshape(const Operand &x, llvm::ArrayRef<int64_t> shape);
  /// To the same or a greater kind.
  Operand promote(const Operand &x, Kind kind);
  Operand round(const Operand &x, row::Storage storage);
  /// Broadcasts the operands, and fails if their shapes do not allow it.
  Operand map(row::Fn fn, llvm::ArrayRef<Operand> operands);
  /// Keeps `axis`, with a size of 1, if `keepAxis` is set.
  Operand reduce(row::Combiner combiner, const Operand &x, size_t axis, bool keepAxis);

private:
  struct Call {
    Position at;
    mlir::LocationAttr location; ///< Made when first needed.
  };

  Operand standIn(mlir::Type type);
  mlir::Location locate(Position position, size_t depth);
  Shape commonShape(llvm::ArrayRef<Operand> operands) const;

  const SourceFiles &files;
  std::vector<mlir::StringAttr> fileNames;
  std::vector<Call> calls;
  mlir::Block *sketch = nullptr;
  llvm::DenseMap<mlir::Type, mlir::Value> standIns;
};

} // namespace kgen::frontend
