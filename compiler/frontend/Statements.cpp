// The SymbolicEvaluator's statements.
#include "compiler/frontend/Limits.h"
#include "compiler/frontend/SymbolicEvaluator.h"
#include "compiler/frontend/Updates.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "llvm/ADT/SetVector.h"

#include <fmt/format.h>

namespace kgen::frontend {
namespace {

using Role = Binding::Role;

void collectTargets(llvm::ArrayRef<Statement> body, llvm::SetVector<llvm::StringRef> &names) {
  for (const Statement &statement : body) {
    if (statement.form == Statement::Form::Assign)
      for (Name target : statement.targets)
        names.insert(target.text);
    collectTargets(statement.body, names);
    collectTargets(statement.otherwise, names);
  }
}

void nameResult(Name name, const Operand &operand) {
  mlir::Operation *op = operand.value ? operand.value.getDefiningOp() : nullptr;
  if (op && !llvm::isa<row::RepeatOp, row::LoadOp, row::StoreOp>(op) &&
      !op->getDiscardableAttr(row::nameAttribute))
    op->setDiscardableAttr(row::nameAttribute, mlir::StringAttr::get(op->getContext(), name.text));
}

Size sameShape(llvm::ArrayRef<Size> a, llvm::ArrayRef<Size> b) {
  Size same = a.size() == b.size();
  for (auto [x, y] : llvm::zip(a, b))
    same = same * equals(x, y);
  return same;
}

/// A store keeps an integer's low bits, so without a clamp 127.6 would become -128.
std::string helpForStoring(row::Storage storage) {
  const row::TypeFacts &type = row::factsOf(storage);
  if (type.isBool)
    return "compare it, as in x != 0";
  std::string rounded = "round(x)";
  if (type.bytes < 4) {
    int count = 1 << (8 * type.bytes), least = type.isSigned ? -count / 2 : 0;
    rounded = fmt::format("clamp(round(x), {}, {})", least, least + count - 1);
  }
  return fmt::format("to round to nearest and saturate, write {}({}); or declare a float type",
                     type.bytes < 4 ? "i32" : type.name, rounded);
}

} // namespace

void SymbolicEvaluator::execute(const Statement &statement, Scope &scope) {
  if (statement.form == Statement::Form::Require)
    return checkRequirement(statement, scope);
  if (statement.form == Statement::Form::Repeat)
    return executeRepeat(statement, scope);
  if (statement.form == Statement::Form::If)
    return executeIf(statement, scope);
  if (statement.form == Statement::Form::Update)
    return update(statement, scope);
  Operands results = evaluateAll(statement.expression.terms, scope);
  if (results.size() != statement.targets.size()) {
    const auto *call = std::get_if<Term::Call>(&statement.expression.terms.back().form);
    fail(Problem::ValueCount, statement.at,
         fmt::format("the left has {} name{}, but the right gives {} value{}",
                     statement.targets.size(), statement.targets.size() == 1 ? "" : "s",
                     results.size(), results.size() == 1 ? "" : "s"),
         call && call->callee == "topk" ? "topk gives only indices: the values are take(x, ids)"
                                        : "give each value one name");
  }
  for (auto [name, result] : llvm::zip(statement.targets, results))
    assign(name, result, scope);
}

void SymbolicEvaluator::markValues(const Scope &scope, llvm::StringRef function) {
  if (!marksValues || !llvm::isa<row::KernelOp>(emitter.builder.getBlock()->getParentOp()))
    return;
  int64_t call = ++markedCalls[function];
  std::string prefix = function.empty() ? ""
                       : call == 1      ? function.str() + "."
                                        : fmt::format("{}#{}.", function.str(), call);
  for (const auto &[name, binding] : scope) {
    const Operand &operand = binding.operand;
    if (binding.role == Role::Parameter ||
        (operand.form != Operand::Form::Computed && operand.form != Operand::Form::Constant))
      continue;
    mlir::Value value = emitter.materialize(operand);
    row::ViewOp::create(emitter.builder, value.getLoc(), value.getType(), value, 0,
                        mlir::computeStrides(row::shapeOf(value)))
        ->setDiscardableAttr(row::markAttribute, emitter.builder.getStringAttr(prefix + name));
  }
}

void SymbolicEvaluator::assign(Name name, const Operand &operand, Scope &scope) {
  emitter.at = name.at;
  Binding &binding =
      scope.try_emplace(name.text, Binding{Role::Local, {}, name.at, {}}).first->second;
  switch (binding.role) {
  case Role::Local:
    binding.operand = operand;
    return nameResult(name, operand);
  case Role::Carried: {
    auto message = [&] {
      return fmt::format("'{}' enters the repeat as {}, so it cannot become {}", name.text,
                         binding.operand.describe(), operand.describe());
    };
    emitter.expect(
        operand.asValue().kind == binding.operand.kind
            ? sameShape(operand.shape(), binding.operand.shape())
            : 0,
        Problem::Repeat, message,
        "give its first value the shape and kind that it keeps, as with full(n, x) or f32(x)");
    binding.operand = Operand::of(emitter.broadcast(operand, binding.operand.shape()).value,
                                  binding.operand.shape());
    return nameResult(name, binding.operand);
  }
  case Role::Output:
    return store(name, operand, binding);
  case Role::Assigned:
  case Role::Updated:
    throw Diagnostic(Problem::Output, name.at,
                     fmt::format("the output '{}' is assigned twice", name.text),
                     "compute under another name, and assign the output once")
        .withNote(binding.at, "first assigned here");
  case Role::Parameter:
  case Role::Input:
    throw Diagnostic(
        Problem::Rebinding, name.at,
        fmt::format("cannot assign to the {} '{}'",
                    binding.role == Role::Input ? "input" : "parameter", name.text),
        binding.role == Role::Input
            ? "use a new name from here on, or declare it inout to update the caller's tensor"
            : "use a new name from here on")
        .withNote(binding.at, "declared here");
  }
}

Operand SymbolicEvaluator::prepareToStore(Name name, const Operand &operand,
                                          const Binding &output) {
  if (emitter.repeatDepth > 0)
    emitter.fail(Problem::Output,
                 fmt::format("the output '{}' cannot be assigned inside a repeat", name.text),
                 "compute under another name, and assign the output after the repeat");
  Kind kind = kindOfType(output.tensor.getValueType().getElementType());
  if (operand.asValue().kind > kind)
    emitter.fail(Problem::KindMismatch,
                 fmt::format("the {} output '{}' cannot store {}",
                             row::stringifyStorage(output.tensor.getStorage()).str(), name.text,
                             operand.describe()),
                 helpForStoring(output.tensor.getStorage()));
  nameResult(name, operand);
  return emitter.promote(operand, kind);
}

void SymbolicEvaluator::store(Name name, const Operand &operand, Binding &output) {
  if (output.tensor.getExtent() == row::Extent::Table)
    emitter.fail(Problem::Table, fmt::format("the table '{}' cannot be assigned whole", name.text),
                 fmt::format("write {0}[ids] = ... or {0}[:] = ...", name.text));
  Size fits = emitter.repeatDepth > 0 ? 1 : sameShape(operand.asValue().shape(), output.shape);
  auto message = [&] {
    return fmt::format("the output '{}' has shape {}{}, but this value has shape {}", name.text,
                       describe(output.shape),
                       output.tensor.getExtent() == row::Extent::PerToken ? " for each token" : "",
                       describe(operand.shape()));
  };
  if (fits == 0)
    throw Diagnostic(
        Problem::ShapeMismatch, name.at, message(),
        "an output takes exactly its shape: nothing is broadcast, transposed or reshaped for it")
        .withNote(output.at, "declared here");
  emitter.expect(fits, Problem::ShapeMismatch, message);
  Operand value = emitter.broadcast(prepareToStore(name, operand, output), output.shape);
  output.operand =
      emitter.create<row::StoreOp>(output.shape, value.kind, output.tensor, value.value);
  output.role = Role::Assigned;
  output.at = name.at;
}

void SymbolicEvaluator::update(const Statement &statement, Scope &scope) {
  Name name = statement.targets.front();
  auto found = scope.find(name.text);
  if (found == scope.end() || !found->second.tensor ||
      found->second.tensor.getRole() != row::Role::InOut)
    fail(Problem::Output, name.at,
         fmt::format("'{}' is no inout, so it cannot be assigned in part", name.text),
         "a value is assigned whole: build it with concat or where");
  if (found->second.role == Role::Assigned)
    assign(name, {}, scope);
  Operand value = evaluate(statement.expression, scope);
  llvm::ArrayRef<Term> place = statement.place.terms;
  Operands indices = evaluateAll(place.drop_back(), scope);
  const auto &subscript = std::get<Term::Subscript>(place.back().form);
  size_t expected = 0;
  for (const Term::Subscript::Item &item : subscript.items)
    expected += item.hasLow + item.hasHigh;
  if (indices.size() != expected)
    fail(Problem::ValueCount, place.back().at, "an index is one value", "name the values first");
  emitter.at = name.at;
  countOperation();
  Binding &target = found->second;
  storePart(emitter, target, selectorsOf(subscript, indices), prepareToStore(name, value, target));
  target.role = Role::Updated;
  target.at = name.at;
}

void SymbolicEvaluator::executeIf(const Statement &statement, Scope &scope) {
  Operand condition = evaluate(statement.expression, scope);
  if (condition.form == Operand::Form::Computed && !condition.formula)
    fail(Problem::NotConstant, condition.at,
         "the condition of an if must be a constant, but this is computed at run time",
         "to choose between values, write where(condition, a, b)");
  bool holds = condition.asConstantBoolean("the condition of an if");
  if (++blockDepth > limits::nesting)
    fail(Problem::Limit, statement.at, "after inlining, blocks pass the nesting limit of 64");
  for (const Statement &inner : holds ? statement.body : statement.otherwise)
    execute(inner, scope);
  --blockDepth;
}

void SymbolicEvaluator::checkRequirement(const Statement &statement, const Scope &scope) {
  Size holds = evaluate(statement.expression, scope).asCondition("a requirement");
  if (holds != 0)
    return emitter.expect(holds, Problem::Requirement,
                          [&] { return std::string(statement.reason); });
  constexpr size_t mostShown = 8;
  std::vector<std::string> facts;
  for (const Term &term : statement.expression.terms) {
    const auto *variable = std::get_if<Term::Variable>(&term.form);
    if (!variable || !scope.contains(variable->name) || facts.size() == mostShown)
      continue;
    const Operand &operand = scope.at(variable->name).operand;
    if (!operand.isConstant() && operand.form != Operand::Form::Type)
      continue;
    std::string fact = fmt::format("{} = {}", variable->name, operand.spell());
    if (!llvm::is_contained(facts, fact))
      facts.push_back(fact);
  }
  fail(Problem::Requirement, statement.expression.at, std::string(statement.reason),
       facts.empty() ? "" : "here " + llvm::join(facts, ", "));
}

// Every name that the body binds becomes a result. Cleanup drops those that nothing reads.
void SymbolicEvaluator::executeRepeat(const Statement &statement, Scope &scope) {
  int64_t count = evaluate(statement.expression, scope).asConstantInteger("a repeat count");
  if (count < 0)
    fail(Problem::Range, statement.expression.at,
         fmt::format("a repeat count cannot be negative, but is {}", count));
  if (count > limits::repeatCount)
    fail(Problem::Limit, statement.expression.at,
         fmt::format("repeat {} passes the limit of 1,000", count));
  emitter.at = statement.at;
  ++emitter.repeatDepth;
  if (++blockDepth > limits::nesting)
    emitter.fail(Problem::Limit, "after inlining, blocks pass the nesting limit of 64");
  countOperation();
  mlir::Location location = emitter.location();
  llvm::SetVector<llvm::StringRef> targets;
  collectTargets(statement.body, targets);
  countSteps(targets.size());

  struct Result {
    llvm::StringRef name;
    Role roleAfter;
  };
  llvm::SmallVector<Result> results;
  llvm::SmallVector<llvm::StringRef> fresh;
  llvm::SmallVector<mlir::Value> inits;
  mlir::OpBuilder &builder = emitter.builder;
  // The op's result types are known only after its body, which meanwhile lives in a stand-in.
  auto standIn = row::RepeatOp::create(builder, location, {}, count, {});
  mlir::Block *body = &standIn.getRegion().emplaceBlock();
  builder.setInsertionPoint(standIn);
  for (llvm::StringRef name : targets) {
    auto found = scope.find(name);
    if (found == scope.end()) {
      fresh.push_back(name);
    } else if (Binding &binding = found->second; binding.role <= Role::Carried) {
      inits.push_back(emitter.materialize(binding.operand.asValue()));
      results.push_back({name, std::exchange(binding.role, Role::Carried)});
      binding.operand =
          Operand::of(body->addArgument(inits.back().getType(), location), binding.operand.shape());
    }
  }

  builder.setInsertionPointToEnd(body);
  for (const Statement &inner : statement.body)
    execute(inner, scope);
  emitter.at = statement.at;
  --emitter.repeatDepth;
  --blockDepth;

  builder.setInsertionPoint(standIn);
  for (llvm::StringRef name : fresh) {
    if (count == 0)
      scope.erase(name);
    else if (Operand last = scope.lookup(name).operand; last.value) {
      inits.push_back(
          emitter.broadcast(Operand::of(last.kind, {.integer = 0}), last.shape()).value);
      results.push_back({name, Role::Local});
      body->addArgument(inits.back().getType(), location);
    }
  }
  auto repeat = row::RepeatOp::create(builder, location, body->getArgumentTypes(), count, inits);
  repeat.getRegion().takeBody(standIn.getRegion());
  standIn.erase();
  llvm::SmallVector<mlir::Value> yielded;
  for (auto [result, value] : llvm::zip(results, repeat.getResults())) {
    Binding &binding = scope[result.name];
    yielded.push_back(
        std::exchange(binding.operand, Operand::of(value, binding.operand.shape())).value);
    binding.role = result.roleAfter;
  }
  builder.setInsertionPointToEnd(body);
  row::YieldOp::create(builder, location, yielded);
  builder.setInsertionPointAfter(repeat);
}

} // namespace kgen::frontend
