#include "compiler/frontend/KernelBuilder.h"

#include "compiler/frontend/Cleanup.h"
#include "compiler/frontend/Limits.h"
#include "compiler/frontend/SymbolicEvaluator.h"
#include "compiler/frontend/Typos.h"
#include "dialects/row/IR/TokenDependence.h"

#include <fmt/format.h>

#include <cmath>

namespace kgen::frontend {
namespace {

using row::Extent;
using row::Role;

std::string_view categoryOf(const Operand &parameter) {
  if (parameter.form == Operand::Form::Type)
    return "a type";
  return parameter.kind == Kind::Boolean ? "true or false" : "a number";
}

void checkExtent(const Declaration &declaration) {
  auto [name, at] = declaration.name;
  bool isWritten = declaration.role == Role::Out || declaration.role == Role::InOut;
  if (isWritten && declaration.extent != Extent::PerToken)
    fail(Problem::Declaration, at, fmt::format("the output '{}' needs T as its first axis", name),
         "every token writes its own row: declare it like f32[T] or f32[T, H]");
  if (declaration.role == Role::Weight && declaration.extent != Extent::Shared)
    fail(Problem::Declaration, at,
         fmt::format("the weight '{}' must be an array of constant shape", name),
         "declare it with 'in'");
}

std::string tooLarge(llvm::ArrayRef<int64_t> shape) {
  return fmt::format("shape {} passes the limit of 2^20 elements in a per-token value",
                     describe(shape));
}

class KernelBuilder {
public:
  KernelBuilder(mlir::ModuleOp module, const SourceFiles &files, const Program &program,
                const Kernel &kernel)
      : files(files), kernel(kernel), emitter(*module.getContext(), files),
        evaluator(emitter, program), builder(emitter.builder) {
    emitter.at = kernel.name.at;
    builder.setInsertionPointToEnd(module.getBody());
    op = row::KernelOp::create(builder, emitter.location(), kernel.name.text,
                               builder.getArrayAttr({}), kernel.doc, builder.getArrayAttr({}),
                               builder.getDictionaryAttr({}));
    builder.createBlock(&op.getRegion());
  }

  /// Finds nearly every error, and leaves nothing behind.
  void sketch(const Overrides &overrides) {
    emitter.sketchIn(op.getBody());
    evaluate(overrides);
    op.erase();
  }

  void build(const Overrides &overrides, std::vector<Diagnostic> &warnings) {
    evaluate(overrides);
    checkPerTokenSizes();
    warnOfUnusedInputs(warnings);
    cleanUp(op);
  }

private:
  void evaluate(const Overrides &overrides) {
    bindParameters(overrides);
    // A requirement comes first where it can, since it explains what a wrong parameter would break.
    llvm::SmallVector<const Statement *> later;
    for (const Statement &statement : kernel.body) {
      if (statement.form == Statement::Form::Require && readsOnlyParameters(statement.expression))
        evaluator.execute(statement, scope);
      else
        later.push_back(&statement);
    }
    declareTensors();
    for (const Statement *statement : later)
      evaluator.execute(*statement, scope);
    checkOutputs();
  }

  void declare(Name name, const Binding &binding) {
    if (name.text == "T")
      fail(Problem::ReservedName, name.at, "'T' is the token count, and cannot be a name here",
           "choose another");
    if (auto [earlier, isNew] = scope.try_emplace(name.text, binding); !isNew)
      failDuplicate(name, earlier->second.at);
  }

  Operand evaluateParameter(const Expression &expression) {
    Operand value = evaluator.evaluate(expression, scope);
    if (!value.isConstant() && value.form != Operand::Form::Type)
      fail(Problem::NotConstant, expression.at,
           "a parameter is a constant number, true, false or a type");
    return value;
  }

  void bindParameters(const Overrides &overrides) {
    llvm::SmallVector<mlir::NamedAttribute> spellings;
    for (const Parameter &parameter : kernel.parameters) {
      auto given = overrides.find(parameter.name.text);
      Operand value =
          evaluateParameter(given == overrides.end() ? parameter.fallback : given->second);
      if (given != overrides.end())
        value = conform(value, parameter);
      declare(parameter.name, {Binding::Role::Parameter, value, parameter.name.at, {}});
      spellings.emplace_back(parameter.name.text, builder.getStringAttr(value.spell()));
    }
    op.setParametersAttr(builder.getDictionaryAttr(spellings));
  }

  /// Holds a `-D` value to a default that is a plain literal or name. Others are not evaluated,
  /// since they may be invalid for the parameters before them.
  Operand conform(const Operand &value, const Parameter &parameter) {
    if (parameter.fallback.terms.size() > 1)
      return value;
    Operand fallback = evaluateParameter(parameter.fallback);
    if (categoryOf(value) != categoryOf(fallback))
      fail(Problem::KindMismatch, value.at,
           fmt::format("the parameter {} takes {}, such as {}", parameter.name.text,
                       categoryOf(fallback), fallback.spell()));
    return value.isConstant() ? emitter.promote(value, std::max(value.kind, fallback.kind)) : value;
  }

  bool readsOnlyParameters(const Expression &expression) const {
    return llvm::all_of(expression.terms, [&](const Term &term) {
      const auto *variable = std::get_if<Term::Variable>(&term.form);
      return !variable || scope.contains(variable->name);
    });
  }

  row::TensorAttr describeTensor(const Declaration &declaration) {
    checkExtent(declaration);
    Operand type = evaluator.lookUp(declaration.type, scope);
    if (type.form != Operand::Form::Type)
      fail(Problem::Declaration, declaration.type.at,
           fmt::format("'{}' is {}, not a type", declaration.type.text, type.describe()),
           "the types are f32, f16, bf16, f8e4m3, i64, i32, i8, u8 and bool");
    Shape shape;
    for (const Expression &size : declaration.sizes) {
      shape.push_back(evaluator.evaluate(size, scope).asConstantInteger("a size"));
      if (shape.back() < 1)
        fail(Problem::Range, size.at,
             fmt::format("a size must be at least 1, not {}", shape.back()));
    }
    emitter.at = declaration.name.at;
    emitter.checkLimits(shape);
    auto tensor = row::TensorAttr::get(
        builder.getContext(), builder.getStringAttr(declaration.name.text), declaration.role,
        type.type, declaration.extent, builder.getDenseI64ArrayAttr(shape));
    if (declaration.extent == Extent::PerToken &&
        tensor.getElementCount() > limits::perTokenElements)
      emitter.fail(Problem::Limit, tooLarge(shape));
    return tensor;
  }

  void declareTensors() {
    // Shapes and types see only the parameters, so no tensor's name can hide a type.
    auto tensors = llvm::map_to_vector(kernel.declarations, [&](const Declaration &declaration) {
      return describeTensor(declaration);
    });
    llvm::SmallVector<llvm::StringRef> docs;
    for (auto [declaration, tensor] : llvm::zip(kernel.declarations, tensors)) {
      Binding binding{tensor.isWritten() ? Binding::Role::Output : Binding::Role::Input,
                      {},
                      declaration.name.at,
                      tensor};
      emitter.at = declaration.name.at;
      Kind kind = kindOfType(tensor.getValueType().getElementType());
      if (declaration.extent == Extent::Table) {
        binding.operand.form = Operand::Form::Table;
        binding.operand.kind = kind;
        binding.operand.table = tensor;
      } else if (declaration.role != Role::Out) {
        binding.operand = emitter.create<row::LoadOp>(tensor.getShape().asArrayRef(), kind, tensor);
      }
      declare(declaration.name, binding);
      docs.push_back(declaration.doc);
    }
    op.setTensorsAttr(builder.getArrayAttr(llvm::to_vector_of<mlir::Attribute>(tensors)));
    op.setTensorDocsAttr(builder.getStrArrayAttr(docs));
  }

  void checkOutputs() {
    bool hasOutput = false;
    for (const Declaration &declaration : kernel.declarations) {
      auto [name, at] = declaration.name;
      hasOutput |= scope.at(name).tensor.isWritten();
      if (scope.at(name).role != Binding::Role::Output)
        continue;
      llvm::SmallVector<llvm::StringRef> locals;
      for (const auto &[local, binding] : scope)
        if (binding.role == Binding::Role::Local)
          locals.push_back(local);
      std::string near = suggest(name, locals);
      fail(Problem::Output, at, fmt::format("the output '{}' is never assigned", name),
           near.empty() ? fmt::format("add {} = ...", name)
                        : "the body binds a similar name: " + near);
    }
    if (!hasOutput)
      fail(Problem::Output, kernel.name.at,
           fmt::format("the kernel '{}' has no output", kernel.name.text),
           "declare one, as in out y: f32[T, H]");
  }

  void checkPerTokenSizes() {
    llvm::DenseSet<mlir::Value> perToken = row::findPerTokenValues(op);
    mlir::Value first;
    op.walk([&](mlir::Operation *inner) {
      for (mlir::Value result : inner->getResults())
        if (!first && perToken.contains(result) && row::sizeOf(result) > limits::perTokenElements)
          first = result;
    });
    if (!first)
      return;
    std::string message = tooLarge(row::shapeOf(first));
    throw diagnosticAt(files, first.getLoc(), Problem::Limit, message)
        .value_or(Diagnostic(Problem::Limit, kernel.name.at, message));
  }

  void warnOfUnusedInputs(std::vector<Diagnostic> &warnings) {
    llvm::DenseSet<mlir::Attribute> read;
    for (mlir::Value value : findLiveValues(op)) {
      if (auto load = value.getDefiningOp<row::LoadOp>())
        read.insert(load.getTensor());
      else if (auto lookup = value.getDefiningOp<row::LookupOp>())
        read.insert(lookup.getTensor());
    }
    for (const Declaration &declaration : kernel.declarations) {
      auto [name, at] = declaration.name;
      if (declaration.role != Role::Out && !read.contains(scope.at(name).tensor))
        warnings.emplace_back(
            Problem::UnusedInput, at,
            fmt::format("the input '{}' is unused: no output depends on it", name),
            declaration.role == Role::InOut ? "declare it out"
                                            : "use it, or remove its declaration");
    }
  }

  const SourceFiles &files;
  const Kernel &kernel;
  Emitter emitter;
  SymbolicEvaluator evaluator;
  mlir::OpBuilder &builder;
  row::KernelOp op;
  Scope scope;
};

} // namespace

void buildKernel(mlir::ModuleOp module, const SourceFiles &files, const Program &program,
                 const Kernel &kernel, const Overrides &overrides,
                 std::vector<Diagnostic> &warnings) {
  // Building ops takes most of the time, and a spec past a limit must be refused at once.
  KernelBuilder(module, files, program, kernel).sketch(overrides);
  KernelBuilder(module, files, program, kernel).build(overrides, warnings);
}

} // namespace kgen::frontend
