// A cursor over tokens, and the grammar of expressions.
#pragma once

#include "compiler/frontend/Lexer.h"
#include "compiler/frontend/Syntax.h"

namespace kgen::frontend {

class ExpressionParser {
public:
  explicit ExpressionParser(std::vector<Token> tokens) : tokens(std::move(tokens)) {}

  const Token &peek(size_t ahead = 0) const {
    return tokens[std::min(next + ahead, tokens.size() - 1)];
  }
  const Token &previous() const { return tokens[next - 1]; }
  const Token &take();
  bool sees(std::string_view text, size_t ahead = 0) const { return peek(ahead).text == text; }
  bool accept(std::string_view text);
  void require(std::string_view text, std::string help = {});
  bool atStatementEnd() const;
  /// Fails at the next token. If that is a habit from another language, the help is about that.
  [[noreturn]] void failExpecting(std::string_view wanted, std::string help = {}) const;

  /// Items parted by commas, up to and with `closer`. A last comma is fine.
  void parseList(std::string_view closer, llvm::function_ref<void()> parseItem);
  /// A name that is being bound.
  Name parseName(std::string_view what);
  Expression parseExpression();
  /// `a` or `a, b, ...`.
  Expression parseValues();
  /// `[...]`, with nothing to apply it to.
  Expression parsePlace();
  /// `a`, `a..b` or `[a, b..c]`. A list that `mayBeBare` needs no brackets.
  Choices parseChoices(bool mayBeBare);

private:
  void parseBinary(int lowestPrecedence);
  void parseUnary();
  void parsePrimary();
  void parseParenthesized();
  void parseCall(const Token &callee);
  void parseSubscript();
  [[noreturn]] void failMember(const Token &receiver) const;

  std::vector<Token> tokens;
  size_t next = 0;
  std::vector<Term> terms; ///< Of the expression being parsed.
};

} // namespace kgen::frontend
