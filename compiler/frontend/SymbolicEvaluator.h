// Runs a spec's statements over symbolic values: that checks them, inlines calls and emits ops.
#pragma once

#include "compiler/frontend/Emitter.h"
#include "compiler/frontend/Program.h"
#include "compiler/frontend/Subscripts.h"

namespace kgen::frontend {

struct Binding {
  enum class Role : uint8_t {
    Local,
    Carried, ///< A local that the repeat being checked binds again.
    Parameter,
    Input,
    Output, ///< An `out` or `inout` that is yet to be assigned. An `out` has no operand until then.
    Assigned,
    Updated, ///< An `inout` of which parts are assigned.
  };

  Role role = Role::Local;
  Operand operand;
  Position at; ///< Where it was declared or, once it is an assigned output, assigned.
  row::TensorAttr tensor;
  Shape shape = {};                                ///< The tensor's.
  std::vector<llvm::SmallVector<Span>> parts = {}; ///< Those of a row that are assigned.
  bool isFilled = false;
};

/// The names of one kernel, or of one call.
using Scope = llvm::DenseMap<llvm::StringRef, Binding>;

using Operands = llvm::SmallVector<Operand, 2>;

/// The values that the term takes from the stack.
size_t operandCount(const Term &term);

class SymbolicEvaluator {
public:
  SymbolicEvaluator(Emitter &emitter, const Program &program)
      : emitter(emitter), program(program) {}

  Operand evaluate(const Expression &expression, const Scope &scope);
  Operand lookUp(Name name, const Scope &scope) const;
  void execute(const Statement &statement, Scope &scope);
  /// At the end of a function, or with no name, of the kernel. See LoadOptions::marksValues.
  void markValues(const Scope &scope, llvm::StringRef function);

  bool marksValues = false;

private:
  llvm::DenseMap<llvm::StringRef, int64_t> markedCalls;
  /// Only an expression's last term may give several values.
  Operands evaluateAll(llvm::ArrayRef<Term> terms, const Scope &scope);
  Operands call(const Term::Call &call, llvm::ArrayRef<Operand> arguments, const Scope &scope);
  Operands apply(const Term &term, llvm::ArrayRef<Operand> operands, const Scope &scope);
  Operands inlineCall(const Function &function, const Term::Call &call,
                      llvm::ArrayRef<Operand> arguments);
  void assign(Name name, const Operand &operand, Scope &scope);
  void store(Name name, const Operand &operand, Binding &output);
  void update(const Statement &statement, Scope &scope);
  /// Fails unless the output can take the operand here. Gives it the output's kind.
  Operand prepareToStore(Name name, const Operand &operand, const Binding &output);
  void executeIf(const Statement &statement, Scope &scope);
  void checkRequirement(const Statement &statement, const Scope &scope);
  void executeRepeat(const Statement &statement, Scope &scope);
  void countOperation();
  void countSteps(size_t count);

  Emitter &emitter;
  const Program &program;
  int64_t operations = 0;
  int64_t steps = 0;
  size_t blockDepth = 0;
};

} // namespace kgen::frontend
