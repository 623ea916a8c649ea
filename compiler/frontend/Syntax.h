// A parsed spec. Names point into its source text.
#pragma once

#include "compiler/frontend/Diagnostic.h"
#include "compiler/tensors/Elementwise.h"

#include <variant>

namespace kgen::frontend {

struct Name {
  std::string_view text;
  Position at;
};

/// One step of an expression. It takes its operands from a stack, and leaves its value there.
struct Term {
  struct Literal {
    Kind kind;
    Element value;
  };
  struct None {};
  struct Variable {
    std::string_view name;
  };
  struct Operator {
    row::Fn fn;
    std::string_view symbol;
    size_t arity;
  };
  struct Matmul {};
  struct Call {
    std::string_view callee;
    std::vector<Name> keywords; ///< One for each argument; empty text for one given by position.
  };
  struct Subscript {
    /// A single index has only `low`.
    struct Item {
      bool isSlice = false, hasLow = false, hasHigh = false;
      Position at;
    };
    std::vector<Item> items;
  };
  struct Tuple {
    size_t size;
  };

  Position at;
  std::variant<Literal, None, Variable, Operator, Matmul, Call, Subscript, Tuple> form;
};

/// In postfix order, so that nothing recurses along a chain of operators.
struct Expression {
  Position at;
  std::vector<Term> terms;
};

struct Statement {
  enum class Form : uint8_t { Assign, Require, Repeat, Return };

  Form form;
  Position at;
  Expression expression;       ///< The value, the condition or the count.
  std::vector<Name> targets;   ///< Of an assignment.
  std::string_view reason;     ///< Of a requirement.
  std::vector<Statement> body; ///< Of a repeat.
};

struct Declaration {
  row::Role role;
  row::Extent extent;
  Name name;
  Name type;
  std::vector<Expression> sizes; ///< Without `T` or `?`.
  std::string_view doc;
};

struct Function {
  Name name;
  std::vector<Name> arguments;
  std::vector<Statement> body; ///< Ends in its only return.
};

struct Parameter {
  Name name;
  Expression fallback;
};

struct Kernel {
  Name name;
  std::string doc;
  std::vector<Parameter> parameters;
  std::vector<Declaration> declarations;
  std::vector<Statement> body;
};

struct ParsedFile {
  std::vector<Name> imports;
  std::vector<Function> functions;
  std::vector<Kernel> kernels;
};

} // namespace kgen::frontend
