// Values while a spec is checked, and the row ops that compute them.
#pragma once

#include "compiler/frontend/CallSizes.h"
#include "compiler/frontend/Diagnostic.h"
#include "compiler/tensors/Elementwise.h"

namespace kgen::frontend {

/// As the spec sees it. In the IR, each axis has its size's capacity.
using Shape = llvm::SmallVector<Size, 2>;
using Extents = llvm::SmallVector<int64_t, 4>;

/// What an expression gives.
struct Operand {
  enum class Form : uint8_t { None, Constant, Computed, Type, Table, TokenAxis };

  Form form = Form::None;
  Kind kind = Kind::Float;           ///< Of a constant or a computed value.
  row::Storage type{};               ///< Of a type.
  Position at;                       ///< Where the expression was written.
  Element constant = {.integer = 0}; ///< A constant is always a scalar.
  mlir::Value value;
  Shape axes;                  ///< Of a computed value, or of a table's row.
  std::optional<Size> formula; ///< Of a computed scalar that depends on ranges alone.
  row::TensorAttr tensor;      ///< That it is the whole of.
  bool isWritten = false;      ///< Of a table.

  static Operand of(Kind kind, Element constant);
  static Operand ofFloat(double value) { return of(Kind::Float, Element::of(value)); }
  static Operand ofInteger(int64_t value) { return of(Kind::Integer, Element::of(value)); }
  static Operand of(mlir::Value value);
  static Operand of(mlir::Value value, llvm::ArrayRef<Size> shape);
  static Operand of(row::Storage type);

  bool isConstant() const { return form == Form::Constant; }
  bool isValue() const { return isConstant() || form == Form::Computed; }
  /// Whether the call knows it before it launches anything.
  bool isSize() const { return formula || (isConstant() && kind != Kind::Float); }
  llvm::ArrayRef<Size> shape() const {
    return value ? llvm::ArrayRef(axes) : llvm::ArrayRef<Size>();
  }
  size_t rank() const { return shape().size(); }
  Size size() const;
  std::string describe() const; ///< "floats of shape [4, 8]"
  std::string spell() const;    ///< A constant or a type, as a spec would write it.

  /// Each fails unless the operand is what its name says. `what` names the operand's role.
  const Operand &asValue() const;
  int64_t asConstantInteger(std::string_view what) const;
  bool asConstantBoolean(std::string_view what) const;
  /// These take what depends on ranges too.
  Size asSize(std::string_view what) const;
  Size asCondition(std::string_view what) const;
};

std::string describe(llvm::ArrayRef<Size> shape); ///< "[4, 8]"
Extents capacitiesOf(llvm::ArrayRef<Size> shape);
Shape shapeOf(llvm::ArrayRef<int64_t> extents);
/// In the IR.
Extents denseStrides(llvm::ArrayRef<Size> shape);
Size product(llvm::ArrayRef<Size> shape);
/// Whether an axis of this size has no padding in the IR.
inline bool isExact(const Size &size) { return size.isConstant() && size.least() > 0; }
inline bool isExact(llvm::ArrayRef<Size> shape) {
  return llvm::all_of(shape, [](const Size &size) { return isExact(size); });
}

/// Builds ops at the current place in the spec, folds constants and enforces the limits on size.
/// It takes operands of the right kinds.
/// What a kernel does with whole rows.
struct RowUses {
  bool reduces = false;
  bool selects = false;  ///< With a topk.
  bool searches = false; ///< With a kth.
};

class Emitter {
public:
  Emitter(mlir::MLIRContext &context, const SourceFiles &files) : builder(&context), files(files) {}

  mlir::OpBuilder builder;
  Position at; ///< Where new ops and errors are located.
  CallSizes sizes;
  size_t repeatDepth = 0;
  RowUses uses;

  [[noreturn]] void fail(Problem problem, std::string message, std::string help = {}) const {
    frontend::fail(problem, at, std::move(message), std::move(help));
  }

  /// Fails if the condition cannot hold, and has the call check it if it may not. `message` gives
  /// the text, and `place` is where the error is, if not here.
  void expect(const Size &condition, Problem problem, llvm::function_ref<std::string()> message,
              std::string_view help = {}, std::optional<Position> place = {});
  /// The one that stands for both, which must be equal.
  Size agree(const Size &a, const Size &b, llvm::function_ref<std::string()> message,
             std::string_view help = {}, std::optional<Position> place = {});
  /// For what must fill whole bytes of two values. The result has 2 as a factor.
  Size asEven(const Size &size, std::string_view what);
  /// For a size that the checks keep from being negative.
  row::SizeAttr lengthOf(const Size &size) {
    return sizes.attributeOf(builder.getContext(), size, 0);
  }
  /// Null if it is exact.
  row::SizeAttr liveOf(const Size &size) { return isExact(size) ? nullptr : lengthOf(size); }
  Operand ofSize(const Size &size, Kind kind = Kind::Integer);

  /// From here on, builds no value op: one argument of `block` stands for all values of a type.
  void sketchIn(mlir::Block *block) { sketch = block; }

  void enterCall(Position call) { calls.push_back({call, {}}); }
  void leaveCall() { calls.pop_back(); }
  size_t callDepth() const { return calls.size(); }
  mlir::Location location();

  void checkLimits(llvm::ArrayRef<Size> shape) const;
  mlir::RankedTensorType typeOf(llvm::ArrayRef<Size> shape, Kind kind);

  template <class Op, class... Arguments>
  Operand create(llvm::ArrayRef<Size> shape, Kind kind, Arguments &&...arguments) {
    mlir::Type type = typeOf(shape, kind);
    return Operand::of(
        sketch ? standIn(type)
               : Op::create(builder, location(), type, std::forward<Arguments>(arguments)...)
                     .getResult(),
        shape);
  }

  mlir::Value materialize(const Operand &x) { return broadcast(x, x.shape()).value; }
  /// The result is never a constant.
  Operand broadcast(const Operand &x, llvm::ArrayRef<Size> shape);
  Operand view(const Operand &x, llvm::ArrayRef<Size> shape, int64_t offset,
               const Extents &strides);
  /// To a shape of as many elements.
  Operand reshape(const Operand &x, llvm::ArrayRef<Size> shape);
  /// What they broadcast to.
  Shape commonShape(llvm::ArrayRef<Operand> operands);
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

  mlir::Value standIn(mlir::Type type);
  mlir::Location locate(Position position, size_t depth);

  const SourceFiles &files;
  std::vector<mlir::StringAttr> fileNames;
  std::vector<Call> calls;
  mlir::Block *sketch = nullptr;
  llvm::DenseMap<mlir::Type, mlir::Value> standIns;
};

} // namespace kgen::frontend
