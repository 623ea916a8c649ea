#include "compiler/frontend/KernelBuilder.h"

#include "compiler/frontend/Builtins.h"
#include "compiler/frontend/Cleanup.h"
#include "compiler/frontend/Limits.h"
#include "compiler/frontend/Showing.h"
#include "compiler/frontend/Typos.h"
#include "dialects/row/IR/TokenDependence.h"

#include <fmt/format.h>

#include <cmath>

#include "llvm/ADT/StringExtras.h"

namespace kgen::frontend {
namespace {

using row::Extent;
using row::Role;

void checkForm(const Declaration &declaration) {
  auto [name, at] = declaration.name;
  if (declaration.role == Role::Out && declaration.extent == Extent::Table)
    fail(
        Problem::Declaration, at, fmt::format("the table '{}' cannot be an out", name),
        "declare it inout: the caller gives its height, and it keeps the rows that nothing writes");
  if (declaration.role == Role::Weight && declaration.extent != Extent::Shared)
    fail(Problem::Declaration, at,
         fmt::format("the weight '{}' must be an array of constant shape", name),
         "declare it with 'in'");
  if (declaration.role == Role::Weight && declaration.marks != row::Mark::None)
    fail(Problem::Declaration, at,
         fmt::format("the weight '{}' is packed, so it cannot be strided or optional", name),
         "declare it with 'in'");
  if (declaration.extent == Extent::Scalar &&
      bitEnumContainsAll(declaration.marks, row::Mark::Strided))
    fail(Problem::Declaration, at, fmt::format("the scalar '{}' has no axis to be strided", name),
         "leave the word out");
}

/// Whether a kgen_kernel alone could not describe it.
bool needsFamily(row::TensorAttr tensor) {
  return !tensor.isPlain() || tensor.getStorage() > row::Storage::Bool ||
         (tensor.isWritten() && tensor.getExtent() != Extent::PerToken);
}

std::string tooLarge(llvm::ArrayRef<int64_t> shape) {
  return fmt::format("shape {} passes the limit of 2^20 elements in a per-token value",
                     describe(shapeOf(shape)));
}

class KernelBuilder {
public:
  KernelBuilder(const KernelSource &source, llvm::ArrayRef<Setting> settings)
      : source(source), kernel(source.kernel), settings(settings),
        emitter(*source.module->getContext(), source.files), evaluator(emitter, source.program),
        builder(emitter.builder) {
    emitter.at = kernel.name.at;
    builder.setInsertionPointToEnd(mlir::ModuleOp(source.module).getBody());
    op = row::KernelOp::create(builder, emitter.location(), kernel.name.text,
                               builder.getArrayAttr({}), kernel.doc, builder.getArrayAttr({}),
                               builder.getDictionaryAttr({}), nullptr);
    builder.createBlock(&op.getRegion());
  }

  KernelBuilder(const KernelBuilder &) = delete;
  ~KernelBuilder() {
    if (!isBuilt) {
      op->dropAllReferences();
      op.erase();
    }
  }

  Sketch sketch() {
    emitter.sketchIn(op.getBody());
    evaluate();
    Sketch found{open, emitter.sizes.checks().vec(), {}, emitter.uses};
    for (const Declaration &declaration : kernel.declarations)
      if (const Binding &binding = scope.at(declaration.name.text);
          declaration.extent == Extent::PerToken &&
          product(binding.shape).most() > product(found.largest).most())
        found.largest = binding.shape;
    return found;
  }

  std::vector<Diagnostic> build(int64_t number) {
    evaluator.marksValues = source.marksValues;
    evaluate();
    evaluator.markValues(scope, "");
    checkPerTokenSizes();
    std::vector<Diagnostic> warnings = findUnusedInputs();
    cleanUp(op);
    checkSharedStores();
    if (!open.empty() || llvm::any_of(op.getDeclarations(), needsFamily) ||
        !row::findBatchDependentOutputs(op).empty())
      describeCase(number);
    isBuilt = true;
    return warnings;
  }

private:
  void evaluate() {
    BoundParameters bound =
        bindParameters(emitter, evaluator, scope, kernel, source.overrides, settings,
                       [&](Name name, const Operand &value) {
                         declare(name, {Binding::Role::Parameter, value, name.at, {}});
                       });
    op.setParametersAttr(bound.spellings);
    open = std::move(bound.open);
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

  bool readsOnlyParameters(const Expression &expression) const {
    return llvm::all_of(expression.terms, [&](const Term &term) {
      const auto *variable = std::get_if<Term::Variable>(&term.form);
      return !variable || scope.contains(variable->name);
    });
  }

  Binding describeTensor(const Declaration &declaration) {
    checkForm(declaration);
    std::string_view name = declaration.name.text;
    Operand type = evaluator.lookUp(declaration.type, scope);
    if (type.form != Operand::Form::Type)
      fail(Problem::Declaration, declaration.type.at,
           fmt::format("'{}' is {}, not a type", declaration.type.text, type.describe()),
           "the types are " + llvm::join(llvm::map_to_vector(runtime::typeFacts,
                                                             [](const row::TypeFacts &each) {
                                                               return llvm::StringRef(each.name);
                                                             }),
                                         ", "));
    Shape shape;
    for (const Expression &size : declaration.sizes) {
      Operand value = evaluator.evaluate(size, scope);
      if (declaration.role == Role::Weight)
        value.asConstantInteger(value.formula ? "a weight's size" : "a size");
      shape.push_back(positiveSize(emitter, value,
                                   value.formula ? fmt::format("a size of '{}'", name) : "a size"));
    }
    emitter.at = declaration.name.at;
    emitter.checkLimits(shape);
    if (type.type == row::Storage::F4E2M1) {
      Size even = emitter.asEven(shape.empty() ? 1 : shape.back(),
                                 fmt::format("the last size of '{}'", name));
      shape.back() = even;
    }
    auto lengths = llvm::map_to_vector(shape, [&](const Size &size) -> mlir::Attribute {
      return emitter.sizes.attributeOf(builder.getContext(), size, 1);
    });
    // What is written needs an address, even if it is one number.
    bool isLoneOutput = declaration.extent == Extent::Scalar && declaration.role != Role::In;
    auto tensor = row::TensorAttr::get(
        builder.getContext(), builder.getStringAttr(name), declaration.role, type.type,
        isLoneOutput ? Extent::Shared : declaration.extent,
        builder.getDenseI64ArrayAttr(capacitiesOf(shape)),
        isExact(shape) ? nullptr : builder.getArrayAttr(lengths), declaration.marks);
    if (declaration.extent == Extent::PerToken &&
        tensor.getElementCount() > limits::perTokenElements)
      emitter.fail(Problem::Limit, tooLarge(tensor.getShape()));
    return {tensor.isWritten() ? Binding::Role::Output : Binding::Role::Input,
            {},
            declaration.name.at,
            tensor,
            shape};
  }

  void declareTensors() {
    // Shapes and types see only the parameters, so no tensor's name can hide a type.
    std::vector<Binding> bindings;
    bindings.reserve(kernel.declarations.size());
    for (const Declaration &declaration : kernel.declarations)
      bindings.push_back(describeTensor(declaration));
    llvm::SmallVector<mlir::Attribute> tensors;
    llvm::SmallVector<llvm::StringRef> docs;
    for (auto [declaration, binding] : llvm::zip(kernel.declarations, bindings)) {
      emitter.at = declaration.name.at;
      Kind kind = kindOfType(binding.tensor.getValueType().getElementType());
      if (declaration.extent == Extent::Table) {
        binding.operand.form = Operand::Form::Table;
        binding.operand.kind = kind;
        binding.operand.axes = binding.shape;
      } else if (declaration.role != Role::Out) {
        binding.operand = emitter.create<row::LoadOp>(binding.shape, kind, binding.tensor);
      }
      binding.operand.tensor = binding.tensor;
      declare(declaration.name, binding);
      tensors.push_back(binding.tensor);
      docs.push_back(declaration.doc);
    }
    op.setTensorsAttr(builder.getArrayAttr(tensors));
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
    if (first)
      failAt(first.getDefiningOp(), Problem::Limit, tooLarge(row::shapeOf(first)));
  }

  [[noreturn]] void failAt(mlir::Operation *culprit, Problem problem, const std::string &message,
                           std::string help = {}) const {
    Diagnostic diagnostic = diagnosticAt(source.files, culprit->getLoc(), problem, message)
                                .value_or(Diagnostic(problem, kernel.name.at, message));
    diagnostic.help = std::move(help);
    throw Diagnostic(diagnostic);
  }

  void checkSharedStores() {
    llvm::DenseSet<mlir::Value> perToken = row::findPerTokenValues(op, false);
    for (auto store : op.getOps<row::StoreOp>()) {
      std::string name = store.getTensor().getName().str();
      if ((store.getFills() || store.getTensor().getExtent() == Extent::Shared) &&
          perToken.contains(store.getValue()))
        failAt(store, Problem::Output,
               fmt::format("{} '{}' must be the same for all tokens, but this differs between them",
                           store.getFills() ? "what fills" : "the output", name),
               store.getFills() ? "to write a token's own rows, give their ids"
                                : "give it T as its first axis, or reduce with axis=T");
      op.walk([&](row::LookupOp read) {
        if (store.getFills() && read.getTensor() == store.getTensor() && read->getParentOp() != op)
          failAt(
              read, Problem::Repeat,
              fmt::format("the table '{}' is filled, so it cannot be read inside a repeat", name),
              "read it before the repeat");
      });
    }
  }

  void describeCase(int64_t number) {
    std::vector<Showing> showings = findShowings(kernel, source.overrides);
    auto parameters = llvm::map_to_vector(open, [&](const OpenParameter &each) -> mlir::Attribute {
      auto [tensor, axis, order] = showings[each.number];
      return row::ParameterAttr::get(
          builder.getContext(), builder.getStringAttr(kernel.parameters[each.number].name.text),
          builder.getStringAttr(each.built), each.kind, each.least, each.most, tensor, axis, order);
    });
    auto spellings = llvm::map_to_vector(kernel.declarations, [](const Declaration &each) {
      return llvm::StringRef(each.spelling);
    });
    op.setMemberAttr(emitter.sizes.finish(op, number, builder.getArrayAttr(parameters),
                                          builder.getStrArrayAttr(spellings)));
    if (op.getMemberAttr().getSteps().size() > 3 * KGEN_MOST_STEPS)
      fail(Problem::Limit, kernel.name.at, "the arithmetic on ranges passes the limit of 256 steps",
           "use fewer different sizes, or lists");
  }

  std::vector<Diagnostic> findUnusedInputs() {
    std::vector<Diagnostic> warnings;
    llvm::DenseSet<mlir::Attribute> read;
    for (mlir::Value value : findLiveValues(op))
      if (mlir::Operation *user = value.getDefiningOp(); user && !llvm::isa<row::StoreOp>(user))
        read.insert(user->getAttr("tensor"));
    for (const Declaration &declaration : kernel.declarations) {
      auto [name, at] = declaration.name;
      if (declaration.role != Role::Out && scope.at(name).role != Binding::Role::Updated &&
          !read.contains(scope.at(name).tensor))
        warnings.emplace_back(
            Problem::UnusedInput, at,
            fmt::format("the input '{}' is unused: no output depends on it", name),
            declaration.role == Role::InOut ? "declare it out"
                                            : "use it, or remove its declaration");
    }
    return warnings;
  }

  const KernelSource &source;
  const Kernel &kernel;
  llvm::ArrayRef<Setting> settings;
  Emitter emitter;
  SymbolicEvaluator evaluator;
  mlir::OpBuilder &builder;
  row::KernelOp op;
  Scope scope;
  std::vector<OpenParameter> open;
  bool isBuilt = false;
};

} // namespace

Sketch sketchCase(const KernelSource &source, llvm::ArrayRef<Setting> settings) {
  return KernelBuilder(source, settings).sketch();
}

std::vector<Diagnostic> buildCase(const KernelSource &source, llvm::ArrayRef<Setting> settings,
                                  int64_t number) {
  return KernelBuilder(source, settings).build(number);
}

} // namespace kgen::frontend
