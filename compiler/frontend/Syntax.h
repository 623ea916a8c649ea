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
  enum class Form : uint8_t { Assign, Update, Require, Repeat, If, Return };

  Form form;
  Position at;
  Expression expression;       ///< The value, the condition or the count.
  std::vector<Name> targets;   ///< Of an assignment. An update has one.
  std::string_view reason;     ///< Of a requirement.
  std::vector<Statement> body; ///< Of a repeat or an `if`.
  std::vector<Statement> otherwise = {};
  Expression place = {}; ///< Of an update: its indices, and then their Subscript.
};

struct Declaration {
  row::Role role;
  row::Extent extent;
  Name name;
  Name type;
  std::vector<Expression> sizes; ///< Without `T` or `?`.
  std::string_view doc;
  row::Mark marks = row::Mark::None;
  std::string_view spelling = {}; ///< All that follows the colon.
};

struct Function {
  Name name;
  std::vector<Name> arguments;
  std::vector<Statement> body; ///< Ends in its only return.
};

/// A value, a range, or a list of those.
struct Choices {
  struct Item {
    Expression first;
    std::optional<Expression> last; ///< Of a range.
  };
  std::vector<Item> items;
  bool isList = false;

  /// Whether a call says which it wants.
  bool areOpen() const { return isList || items.front().last; }
};

struct Parameter {
  Name name;
  Choices fallback;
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
