#include "compiler/frontend/Parser.h"

#include "compiler/frontend/ExpressionParser.h"
#include "compiler/frontend/Habits.h"
#include "compiler/frontend/Limits.h"
#include "compiler/frontend/Typos.h"

#include <fmt/format.h>

namespace kgen::frontend {
namespace {

using Form = Statement::Form;

// Only `def`, `import`, `in` and `return` are reserved. The language's other words are also good
// names, so they count as words only where no assignment can start.
class FileParser : ExpressionParser {
public:
  explicit FileParser(LexedFile lexed)
      : ExpressionParser(std::move(lexed.tokens)), comments(std::move(lexed.commentsByLine)) {}

  ParsedFile run() {
    ParsedFile file;
    while (skipLineEnds(), peek().kind != TokenKind::FileEnd) {
      if (accept("import")) {
        file.imports.push_back(parseString("a path in double quotes"));
        endStatement();
      } else if (accept("def")) {
        file.functions.push_back(parseFunction());
      } else if (sees("kernel")) {
        file.kernels.push_back(parseKernel());
      } else {
        failExpecting("'kernel', 'def' or 'import'",
                      suggest(peek().text, {"kernel", "def", "import"}));
      }
    }
    return file;
  }

private:
  void skipLineEnds() {
    while (peek().kind == TokenKind::LineEnd)
      take();
  }

  void endStatement() {
    if (!atStatementEnd())
      failExpecting("the end of the statement");
  }

  Name parseString(std::string_view what) {
    if (peek().kind != TokenKind::String)
      failExpecting(what);
    const Token &token = take();
    return {token.text.substr(1, token.text.size() - 2), token.at};
  }

  std::string commentsAbove(uint32_t line) const {
    llvm::SmallVector<llvm::StringRef> lines;
    for (auto found = comments.find(--line); found != comments.end() && found->second.standsAlone;
         found = comments.find(--line))
      lines.push_back(found->second.text);
    return llvm::join(llvm::reverse(lines), "\n");
  }

  Function parseFunction() {
    Function function{parseName("the function's name"), {}, {}};
    require("(");
    parseList(")", [&] { function.arguments.push_back(parseName("an argument's name")); });
    function.body = parseBlock(nullptr, true);
    auto isReturn = [](const Statement &statement) { return statement.form == Form::Return; };
    auto end = llvm::find_if(function.body, isReturn);
    if (end == function.body.end())
      fail(Problem::Syntax, function.name.at,
           fmt::format("'{}' returns nothing", function.name.text), "end it with return VALUE");
    if (++end != function.body.end())
      fail(Problem::Syntax, end->at, "this statement follows the return", "put the return last");
    return function;
  }

  Kernel parseKernel() {
    Kernel kernel;
    kernel.doc = commentsAbove(take().at.line);
    kernel.name = parseName("the kernel's name");
    if (accept("("))
      parseList(")", [&] {
        Name name = parseName("a parameter's name");
        require("=",
                "every parameter has a default, as in H = 4096; tensors are declared in the body");
        kernel.parameters.push_back({name, parseChoices(false)});
      });
    kernel.body = parseBlock(&kernel.declarations, false);
    return kernel;
  }

  std::vector<Statement> parseBlock(std::vector<Declaration> *declarations, bool mayReturn) {
    skipLineEnds();
    Position opening = peek().at;
    require("{", "a body goes between '{' and '}'");
    std::vector<Statement> body;
    while (skipLineEnds(), !accept("}")) {
      if (peek().kind == TokenKind::FileEnd || sees("def") || sees("import") || seesWord("kernel"))
        fail(Problem::Syntax, opening, "this '{' is never closed",
             "add a '}': kernels, functions and imports stand only at the top level");
      if (std::optional<row::Role> role = seesDeclaration()) {
        if (!declarations)
          fail(Problem::Declaration, peek().at, "a tensor cannot be declared here",
               "declare it in the kernel, outside any repeat or if");
        declarations->push_back(parseDeclaration(*role));
      } else {
        body.push_back(parseStatement(mayReturn));
      }
    }
    return body;
  }

  bool seesWord(std::string_view word) const {
    return sees(word) && !sees("=", 1) && !sees(",", 1);
  }

  std::optional<row::Role> seesDeclaration() const {
    std::optional<row::Role> role = row::symbolizeRole(peek().text);
    if (role == row::Role::Workspace || peek(1).kind != TokenKind::Name)
      return std::nullopt;
    return role;
  }

  Declaration parseDeclaration(row::Role role) {
    take();
    Declaration declaration{role, row::Extent::Scalar, parseName("the tensor's name"), {}, {}, {}};
    require(":", "a declaration reads like in x: f32[T, H]");
    const char *start = peek().text.data();
    declaration.type = parseName("a type");
    if (accept("."))
      fail(Problem::UnknownName, declaration.type.at, "this is not a type",
           helpForName(peek().text));
    if (accept("["))
      parseSizes(declaration);
    while (sees("strided") || sees("optional"))
      declaration.marks = declaration.marks | *row::symbolizeMark(take().text);
    declaration.spelling = {start, previous().text.end()};
    if (!atStatementEnd() && peek().kind == TokenKind::Name)
      failExpecting("the end of the statement", suggest(peek().text, {"strided", "optional"}));
    endStatement();
    if (auto found = comments.find(previous().at.line); found != comments.end())
      declaration.doc = found->second.text;
    return declaration;
  }

  void parseSizes(Declaration &declaration) {
    if (sees("]"))
      failExpecting("a size", "a scalar has no brackets");
    declaration.extent = row::Extent::Shared;
    parseList("]", [&] {
      bool isFirst = previous().text == "[";
      if (!sees("T") && !sees("?"))
        return declaration.sizes.push_back(parseExpression());
      const Token &axis = take();
      if (!isFirst || (!sees(",") && !sees("]")))
        fail(Problem::Declaration, axis.at,
             fmt::format("'{}' can only be the first axis, by itself", axis.text),
             "all other sizes come from parameters");
      declaration.extent = axis.text == "T" ? row::Extent::PerToken : row::Extent::Table;
    });
  }

  Statement parseStatement(bool mayReturn) {
    Statement statement{Form::Assign, peek().at, {}, {}, {}, {}};
    if (seesWord("repeat")) {
      parseRepeat(statement);
      return statement;
    }
    if (seesWord("if")) {
      parseIf(statement);
      return statement;
    }
    if (seesWord("return")) {
      if (!mayReturn)
        fail(Problem::Syntax, statement.at, "return can only end a def",
             "a kernel gives its results by assigning its outputs");
      take();
      statement.form = Form::Return;
      statement.expression = parseValues();
    } else if (seesWord("require")) {
      take();
      statement.form = Form::Require;
      statement.expression = parseExpression();
      require(",", "say why, as in require K <= E, \"K must not pass E\"");
      statement.reason = parseString("the reason, in double quotes").text;
      accept(",");
    } else if (peek().kind == TokenKind::Name && sees("[", 1)) {
      parseUpdate(statement);
    } else {
      parseAssignment(statement);
    }
    endStatement();
    return statement;
  }

  void parseRepeat(Statement &statement) {
    take();
    statement.form = Form::Repeat;
    statement.expression = parseExpression();
    enterBlock(statement);
    statement.body = parseBlock(nullptr, false);
    --blockDepth;
  }

  void enterBlock(const Statement &statement) {
    if (++blockDepth > limits::nesting)
      fail(Problem::Limit, statement.at, "blocks pass the nesting limit of 64");
  }

  void parseIf(Statement &statement) {
    take();
    statement.form = Form::If;
    statement.expression = parseExpression();
    enterBlock(statement);
    statement.body = parseBlock(nullptr, false);
    if (peek().kind == TokenKind::LineEnd && sees("else", 1))
      take();
    if (accept("else")) {
      if (sees("if"))
        statement.otherwise.push_back(parseStatement(false));
      else
        statement.otherwise = parseBlock(nullptr, false);
    }
    --blockDepth;
  }

  void parseUpdate(Statement &statement) {
    statement.form = Form::Update;
    statement.targets.push_back(parseName("a statement"));
    statement.place = parsePlace();
    require("=", sees("[") ? "put all the indices in one pair of brackets" : "");
    statement.expression = parseExpression();
  }

  void parseAssignment(Statement &statement) {
    if (!sees("=", 1) && !sees(",", 1) && !helpForToken(peek().text).empty())
      failExpecting("a statement");
    do {
      statement.targets.push_back(parseName("a statement"));
    } while (accept(",") && !sees("="));
    std::string_view first = statement.targets.front().text;
    if (!sees("="))
      failExpecting("'='", sees("[")   ? "a part of a tensor is assigned in a statement of its own"
                           : sees(":") ? "a declaration starts with in, out, inout or weight"
                           : first == "input"  ? "did you mean 'in'?"
                           : first == "output" ? "did you mean 'out'?"
                                               : suggest(first, {"inout", "out", "weight",
                                                                 "require", "repeat", "return"}));
    take();
    statement.expression = parseValues();
  }

  llvm::DenseMap<uint32_t, Comment> comments;
  size_t blockDepth = 0;
};

} // namespace

ParsedFile parseFile(llvm::StringRef text, uint32_t file) {
  return FileParser(lex(text, file)).run();
}

Choices parseValue(llvm::StringRef text, uint32_t file) {
  ExpressionParser parser(lex(text, file).tokens);
  Choices value = parser.parseChoices(true);
  if (parser.peek().kind != TokenKind::LineEnd || parser.peek(1).kind != TokenKind::FileEnd)
    parser.failExpecting("the end of the value");
  return value;
}

} // namespace kgen::frontend
