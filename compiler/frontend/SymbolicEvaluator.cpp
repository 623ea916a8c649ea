// The SymbolicEvaluator's expressions. Statements.cpp has its statements.
#include "compiler/frontend/SymbolicEvaluator.h"

#include "compiler/frontend/Builtins.h"
#include "compiler/frontend/Habits.h"
#include "compiler/frontend/Limits.h"
#include "compiler/frontend/Operators.h"
#include "compiler/frontend/Typos.h"

#include <fmt/format.h>

namespace kgen::frontend {
namespace {

template <class... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};

/// Whether the terms read given(TENSOR), which needs no value, so that an output may be asked too.
bool isAskedAbout(const Term &term, const Term &next, const Scope &scope, const Program &program) {
  const auto *variable = std::get_if<Term::Variable>(&term.form);
  const auto *call = std::get_if<Term::Call>(&next.form);
  return variable && call && call->callee == "given" && call->keywords.size() == 1 &&
         scope.lookup(variable->name).tensor &&
         std::holds_alternative<const Builtin *>(program.resolve(call->callee, next.at));
}

Operand tensorNamed(const Term &term, const Scope &scope) {
  Operand operand;
  operand.tensor = scope.at(std::get<Term::Variable>(term.form).name).tensor;
  return operand;
}

[[noreturn]] void failSeveral(const Term &term, size_t count) {
  if (const auto *call = std::get_if<Term::Call>(&term.form))
    fail(Problem::ValueCount, term.at,
         fmt::format("'{}' returns {} values, where one is needed", call->callee, count),
         fmt::format("name them first, as in a, b = {}(...)", call->callee));
  fail(Problem::ValueCount, term.at, "a tuple is not a value",
       "pass the items one by one, as in reshape(x, 4, 8) or concat(a, b); reduce one axis at a "
       "time");
}

} // namespace

size_t operandCount(const Term &term) {
  return std::visit(Overloaded{[](const Term::Operator &op) { return op.arity; },
                               [](const Term::Matmul &) { return size_t{2}; },
                               [](const Term::Call &call) { return call.keywords.size(); },
                               [](const Term::Tuple &tuple) { return tuple.size; },
                               [](const Term::Subscript &subscript) {
                                 size_t count = 1;
                                 for (const Term::Subscript::Item &item : subscript.items)
                                   count += item.hasLow + item.hasHigh;
                                 return count;
                               },
                               [](const auto &) { return size_t{0}; }},
                    term.form);
}

void SymbolicEvaluator::countOperation() {
  if (++operations > limits::operations)
    emitter.fail(Problem::Limit,
                 "this kernel passes the limit of 100,000 operations after inlining",
                 "use repeat, whose body counts once");
}

void SymbolicEvaluator::countSteps(size_t count) {
  steps += static_cast<int64_t>(count);
  if (steps > limits::inliningSteps)
    emitter.fail(Problem::Limit,
                 "inlining takes over 2,000,000 steps, far past the limit of 100,000 operations",
                 "use repeat, whose body counts once");
}

Operand SymbolicEvaluator::lookUp(Name name, const Scope &scope) const {
  if (auto found = scope.find(name.text); found != scope.end()) {
    const Binding &binding = found->second;
    if (binding.role == Binding::Role::Output && binding.operand.form == Operand::Form::None)
      fail(Problem::Output, name.at,
           fmt::format("the output '{}' is read before it is assigned", name.text),
           "to update a tensor in place, declare it inout");
    return binding.operand;
  }
  if (std::optional<row::Storage> type = row::symbolizeStorage(name.text))
    return Operand::of(*type);
  if (name.text == "T") {
    Operand axis;
    axis.form = Operand::Form::TokenAxis;
    return axis;
  }
  std::string help = helpForName(name.text);
  if (help.empty()) {
    auto candidates = llvm::to_vector(llvm::make_first_range(scope));
    candidates.append({"true", "false"});
    for (const row::TypeFacts &type : runtime::typeFacts)
      candidates.push_back(type.name);
    help = suggest(name.text, candidates);
  }
  if (help.empty() && findBuiltin(name.text))
    help = fmt::format("to call the function, write {}(...)", name.text);
  if (help.empty() && emitter.callDepth() > 0)
    help = "a def sees only its arguments: pass this value in";
  fail(Problem::UnknownName, name.at, fmt::format("unknown name '{}'", name.text), help);
}

Operand SymbolicEvaluator::evaluate(const Expression &expression, const Scope &scope) {
  Operands results = evaluateAll(expression.terms, scope);
  if (results.size() != 1)
    failSeveral(expression.terms.back(), results.size());
  results.front().at = expression.at;
  return results.front();
}

Operands SymbolicEvaluator::evaluateAll(llvm::ArrayRef<Term> terms, const Scope &scope) {
  Operands stack;
  for (const Term &term : terms) {
    emitter.at = term.at;
    countSteps(1);
    size_t count = operandCount(term);
    Operands results = &term != &terms.back() && isAskedAbout(term, (&term)[1], scope, program)
                           ? Operands{tensorNamed(term, scope)}
                           : apply(term, llvm::ArrayRef(stack).take_back(count), scope);
    if (results.size() > 1 && &term != &terms.back())
      failSeveral(term, results.size());
    if (results.size() == 1)
      results.front().at = term.at;
    else
      countSteps(results.size());
    stack.pop_back_n(count);
    stack.append(results);
  }
  return stack;
}

Operands SymbolicEvaluator::apply(const Term &term, llvm::ArrayRef<Operand> operands,
                                  const Scope &scope) {
  auto counted = [&](const Operand &result) {
    if (!result.isConstant())
      countOperation();
    return Operands{result};
  };
  return std::visit(
      Overloaded{
          [&](const Term::Literal &literal) {
            return Operands{Operand::of(literal.kind, literal.value)};
          },
          [&](const Term::None &) { return Operands{Operand()}; },
          [&](const Term::Variable &variable) {
            return Operands{lookUp({variable.name, term.at}, scope)};
          },
          [&](const Term::Tuple &) { return Operands(operands); },
          [&](const Term::Operator &op) { return counted(applyOperator(emitter, op, operands)); },
          [&](const Term::Matmul &) {
            return counted(applyMatmul(emitter, operands[0], operands[1]));
          },
          [&](const Term::Subscript &subscript) {
            return counted(applySubscript(emitter, operands[0],
                                          selectorsOf(subscript, operands.drop_front())));
          },
          [&](const Term::Call &each) { return call(each, operands, scope); }},
      term.form);
}

Operands SymbolicEvaluator::call(const Term::Call &call, llvm::ArrayRef<Operand> arguments,
                                 const Scope &scope) {
  std::string_view name = call.callee;
  if (auto found = scope.find(name); found != scope.end() &&
                                     found->second.operand.form == Operand::Form::Type &&
                                     !program.knows(name))
    name = row::stringifyStorage(found->second.operand.type);
  // No def may stand in for the type that a name holds.
  Program::Callee callee =
      name == call.callee ? program.resolve(name, emitter.at) : findBuiltin(name);
  if (const auto *function = std::get_if<const Function *>(&callee))
    return inlineCall(**function, call, arguments);
  Operand result = callBuiltin(emitter, *std::get<const Builtin *>(callee), call, arguments);
  if (!result.isConstant())
    countOperation();
  return {result};
}

Operands SymbolicEvaluator::inlineCall(const Function &function, const Term::Call &call,
                                       llvm::ArrayRef<Operand> arguments) {
  Position at = emitter.at;
  if (!arguments.empty() && !call.keywords.back().text.empty())
    fail(Problem::Arguments, call.keywords.back().at, "a def takes its arguments by position",
         fmt::format(
             "leave out the names, and give the values in this order: {}",
             fmt::join(llvm::map_to_vector(function.arguments, [](Name name) { return name.text; }),
                       ", ")));
  if (arguments.size() != function.arguments.size())
    throw Diagnostic(Problem::Arguments, at,
                     fmt::format("'{}' takes {} argument{}, not {}", call.callee,
                                 function.arguments.size(),
                                 function.arguments.size() == 1 ? "" : "s", arguments.size()))
        .withNote(function.name.at, "defined here");
  Scope scope(arguments.size());
  for (auto [name, argument] : llvm::zip(function.arguments, arguments))
    scope[name.text] = {Binding::Role::Local, argument, name.at, {}};
  try {
    emitter.enterCall(at);
    for (const Statement &statement : llvm::drop_end(function.body))
      execute(statement, scope);
    Operands results = evaluateAll(function.body.back().expression.terms, scope);
    markValues(scope, function.name.text);
    emitter.leaveCall();
    return results;
  } catch (Diagnostic &diagnostic) {
    diagnostic.notes.emplace_back(at, fmt::format("in this call of '{}'", call.callee));
    throw;
  }
}

} // namespace kgen::frontend
