#include "compiler/frontend/ExpressionParser.h"

#include "compiler/frontend/Habits.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"

#include <fmt/format.h>

#include <cmath>

namespace kgen::frontend {
namespace {

using row::Fn;

struct BinaryOperator {
  std::string_view symbol;
  int precedence;
  std::optional<Fn> fn; ///< Empty for `@`.
};

constexpr int comparisonPrecedence = 1;
constexpr BinaryOperator binaryOperators[] = {
    {"<", 1, Fn::Lt},  {"<=", 1, Fn::Le},  {">", 1, Fn::Gt},   {">=", 1, Fn::Ge},
    {"==", 1, Fn::Eq}, {"!=", 1, Fn::Ne},  {"|", 2, Fn::Or},   {"^", 3, Fn::Xor},
    {"&", 4, Fn::And}, {"<<", 5, Fn::Shl}, {">>", 5, Fn::Shr}, {"+", 6, Fn::Add},
    {"-", 6, Fn::Sub}, {"*", 7, Fn::Mul},  {"/", 7, Fn::Div},  {"//", 7, Fn::FloorDiv},
    {"%", 7, Fn::Mod}, {"@", 7, {}}};

const BinaryOperator *findOperator(const Token &token) {
  if (token.kind == TokenKind::Symbol)
    for (const BinaryOperator &candidate : binaryOperators)
      if (candidate.symbol.front() == token.text.front() && candidate.symbol == token.text)
        return &candidate;
  return nullptr;
}

bool isPythonKeyword(llvm::StringRef name) {
  static const llvm::StringSet<> keywords = {
      "False", "None",     "True",  "and",    "as",   "assert", "async",  "await",    "break",
      "class", "continue", "def",   "del",    "elif", "else",   "except", "finally",  "for",
      "from",  "global",   "if",    "import", "in",   "is",     "lambda", "nonlocal", "not",
      "or",    "pass",     "raise", "return", "try",  "while",  "with",   "yield"};
  return keywords.contains(name);
}

std::optional<Term::Literal> namedConstant(std::string_view name) {
  if (name == "true" || name == "false")
    return Term::Literal{Kind::Boolean, Element::of(name == "true")};
  if (name == "inf")
    return Term::Literal{Kind::Float, Element::of(HUGE_VAL)};
  return std::nullopt;
}

[[noreturn]] void failMalformed(const Token &token) {
  fail(Problem::Literal, token.at, "this number is malformed",
       "numbers look like 42, 0x2a, 0.5 or 1e-6, with no suffix; an octal one starts with 0o");
}

Term::Literal parseFloat(const Token &token, const std::string &digits) {
  char *end = nullptr;
  double value = std::strtod(digits.c_str(), &end);
  if (*end != '\0')
    failMalformed(token);
  if (std::isinf(value))
    fail(Problem::Literal, token.at, "this number does not fit in 64 bits",
         "for infinity, write inf");
  return {Kind::Float, Element::of(value)};
}

/// A decimal must fit a signed integer, once negated if it is. Other bases give a bit pattern.
Term::Literal parseNumber(const Token &token, bool negated) {
  std::string digits(token.text);
  if (digits.ends_with('_'))
    failMalformed(token);
  std::erase(digits, '_');
  llvm::StringRef rest = digits;
  unsigned radix = rest.consume_front_insensitive("0x")   ? 16
                   : rest.consume_front_insensitive("0o") ? 8
                   : rest.consume_front_insensitive("0b") ? 2
                                                          : 10;
  if (radix == 10 && rest.find_first_of(".eE") != llvm::StringRef::npos)
    return parseFloat(token, digits);
  if (rest.empty() || llvm::any_of(rest, [&](char c) { return llvm::hexDigitValue(c) >= radix; }) ||
      (radix == 10 && rest.front() == '0' && !rest.ltrim('0').empty()))
    failMalformed(token);
  uint64_t value = 0;
  if (rest.getAsInteger(radix, value) || (radix == 10 && value > uint64_t{INT64_MAX} + negated))
    fail(Problem::Literal, token.at, "this integer does not fit in 64 bits",
         "for a float, write it with a point or an exponent");
  return {Kind::Integer, Element::of(static_cast<int64_t>(value))};
}

} // namespace

const Token &ExpressionParser::take() {
  const Token &token = peek();
  next = std::min(next + 1, tokens.size() - 1);
  return token;
}

bool ExpressionParser::accept(std::string_view text) {
  if (!sees(text))
    return false;
  take();
  return true;
}

void ExpressionParser::require(std::string_view text, std::string help) {
  if (!accept(text))
    failExpecting(fmt::format("'{}'", text), std::move(help));
}

bool ExpressionParser::atStatementEnd() const {
  return peek().kind == TokenKind::LineEnd || peek().kind == TokenKind::FileEnd || sees("}");
}

void ExpressionParser::failExpecting(std::string_view wanted, std::string help) const {
  const Token &token = peek();
  std::string found = token.kind == TokenKind::LineEnd   ? "the end of the line"
                      : token.kind == TokenKind::FileEnd ? "the end of the file"
                                                         : fmt::format("'{:.40}'", token.text);
  if (sees("**") && next > 0 && previous().kind == TokenKind::Name && sees("2", 1) &&
      !sees("**", 2))
    help = fmt::format("write ({0} * {0})", previous().text);
  else if (std::string habit = helpForToken(token.text); !habit.empty())
    help = habit;
  fail(Problem::Syntax, token.at, fmt::format("expected {}, but found {}", wanted, found), help);
}

void ExpressionParser::parseList(std::string_view closer, llvm::function_ref<void()> parseItem) {
  while (!accept(closer)) {
    parseItem();
    if (!sees(closer) && !accept(","))
      failExpecting(fmt::format("',' or '{}'", closer));
  }
}

Name ExpressionParser::parseName(std::string_view what) {
  const Token &token = peek();
  if (token.kind != TokenKind::Name)
    failExpecting(what);
  if (isPythonKeyword(token.text) || namedConstant(token.text))
    fail(Problem::ReservedName, token.at,
         fmt::format("'{}' is a {}, and cannot be a name", token.text,
                     namedConstant(token.text) ? "constant" : "Python keyword"),
         fmt::format("choose another, such as '{}_'", token.text));
  take();
  return {token.text, token.at};
}

Expression ExpressionParser::parseExpression() {
  Position at = peek().at;
  parseBinary(comparisonPrecedence);
  return {at, std::exchange(terms, {})};
}

Expression ExpressionParser::parseValues() {
  Position at = peek().at;
  size_t count = 0;
  do {
    parseBinary(comparisonPrecedence);
    ++count;
  } while (accept(",") && !atStatementEnd());
  if (count > 1)
    terms.push_back({at, Term::Tuple{count}});
  return {at, std::exchange(terms, {})};
}

Expression ExpressionParser::parsePlace() {
  Position at = peek().at;
  parseSubscript();
  return {at, std::exchange(terms, {})};
}

Choices ExpressionParser::parseChoices(bool mayBeBare) {
  Choices choices;
  auto parseItem = [&] {
    Choices::Item &item = choices.items.emplace_back(parseExpression());
    if (accept(".."))
      item.last = parseExpression();
  };
  choices.isList = accept("[");
  if (choices.isList) {
    if (sees("]"))
      failExpecting("a value", "a list needs at least one");
    parseList("]", parseItem);
    return choices;
  }
  parseItem();
  while (mayBeBare && accept(",")) {
    choices.isList = true;
    if (!atStatementEnd())
      parseItem();
  }
  return choices;
}

void ExpressionParser::parseBinary(int lowestPrecedence) {
  parseUnary();
  bool compared = false;
  while (const BinaryOperator *found = findOperator(peek())) {
    if (found->precedence < lowestPrecedence)
      return;
    Position at = take().at;
    if (found->precedence == comparisonPrecedence && std::exchange(compared, true))
      fail(Problem::Syntax, at, "comparisons cannot be chained",
           "write (a < b) & (b < c): '&' and '|' bind tighter than a comparison");
    parseBinary(found->precedence + 1);
    if (found->fn)
      terms.push_back({at, Term::Operator{*found->fn, found->symbol, 2}});
    else
      terms.push_back({at, Term::Matmul{}});
  }
}

void ExpressionParser::parseUnary() {
  size_t first = next;
  while (sees("-") || sees("~"))
    take();
  size_t operand = next;
  parsePrimary();
  while (sees("["))
    parseSubscript();
  if (sees("."))
    failMember(tokens[operand]);
  for (const Token &sign : llvm::reverse(llvm::ArrayRef(tokens).slice(first, operand - first)))
    terms.push_back({sign.at, Term::Operator{sign.text == "-" ? Fn::Neg : Fn::Not, sign.text, 1}});
}

void ExpressionParser::parsePrimary() {
  const Token &token = peek();
  if (token.kind == TokenKind::Number) {
    terms.push_back({token.at, parseNumber(token, next > 0 && previous().text == "-")});
    take();
  } else if (sees("(")) {
    parseParenthesized();
  } else if (accept("None")) {
    terms.push_back({token.at, Term::None{}});
  } else if (token.kind != TokenKind::Name || isPythonKeyword(token.text)) {
    failExpecting("a value", sees("[")   ? "there are no lists: join values with concat(a, b)"
                             : sees("+") ? "there is no unary '+': leave it out"
                             : token.kind == TokenKind::LineEnd
                                 ? "to go on over lines, put the expression in parentheses"
                                 : "");
  } else if (take(); accept("(")) {
    parseCall(token);
  } else if (std::optional<Term::Literal> constant = namedConstant(token.text)) {
    terms.push_back({token.at, *constant});
  } else {
    terms.push_back({token.at, Term::Variable{token.text}});
  }
}

void ExpressionParser::parseParenthesized() {
  Position at = take().at;
  if (sees(")"))
    failExpecting("a value");
  size_t count = 0;
  parseList(")", [&] {
    parseBinary(comparisonPrecedence);
    ++count;
  });
  if (count > 1)
    terms.push_back({at, Term::Tuple{count}});
}

void ExpressionParser::parseCall(const Token &callee) {
  Term::Call call{callee.text, {}};
  parseList(")", [&] {
    Name keyword{{}, peek().at};
    if (peek().kind == TokenKind::Name && sees("=", 1)) {
      keyword.text = take().text;
      take();
    } else if (!call.keywords.empty() && !call.keywords.back().text.empty()) {
      fail(Problem::Arguments, keyword.at, "an argument without a name follows one with a name",
           "put named arguments last");
    }
    call.keywords.push_back(keyword);
    parseBinary(comparisonPrecedence);
  });
  terms.push_back({callee.at, std::move(call)});
}

void ExpressionParser::parseSubscript() {
  Position at = take().at;
  if (sees("]"))
    failExpecting("an index");
  Term::Subscript subscript;
  parseList("]", [&] {
    Term::Subscript::Item item{.hasLow = !sees(":"), .at = peek().at};
    if (item.hasLow)
      parseBinary(comparisonPrecedence);
    item.isSlice = accept(":");
    item.hasHigh = item.isSlice && !sees(":") && !sees(",") && !sees("]");
    if (item.hasHigh)
      parseBinary(comparisonPrecedence);
    if (sees(":"))
      fail(Problem::Index, peek().at, "a slice cannot have a step",
           "gather instead: along the first axis, x[start + step * arange(count)]");
    subscript.items.push_back(item);
  });
  terms.push_back({at, std::move(subscript)});
}

void ExpressionParser::failMember(const Token &receiver) const {
  bool simple = &receiver == &previous() && receiver.kind == TokenKind::Name;
  fail(Problem::Syntax, peek().at, "there are no methods, attributes or modules",
       helpForMember(simple ? receiver.text : "x", peek(1).text, !sees(")", 3) && sees("(", 2)));
}

} // namespace kgen::frontend
