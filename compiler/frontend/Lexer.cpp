#include "compiler/frontend/Lexer.h"

#include "compiler/frontend/Limits.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/ConvertUTF.h"

#include <fmt/format.h>

namespace kgen::frontend {
namespace {

// Some are not in the language. They are tokens so that the parser can say what to write instead.
constexpr llvm::StringLiteral longSymbols[] = {"...", "..", "//", "<<", ">>", "<=",
                                               ">=",  "==", "!=", "**", "&&", "||",
                                               "+=",  "-=", "*=", "/=", "->"};
constexpr llvm::StringLiteral shortSymbols = "+-*/%@&|^~<>=()[]{},:?.;!";

bool isNameCharacter(char c) { return llvm::isAlnum(c) || c == '_'; }

/// For what a web page or a word processor puts in place of ASCII, often with no visible sign.
std::string_view repairOf(char32_t character) {
  constexpr std::pair<std::u32string_view, std::string_view> lookalikes[] = {
      {U"\u00a0\u2007\u202f", "this is a non-breaking space, so type a plain one"},
      {U"\u2002\u2003\u2009\u200a\u3000", "this is a typographic space, so type a plain one"},
      {U"\u00ad\u200b\u200c\u200d\u200e\u200f\u2060", "this character is invisible, so delete it"},
      {U"\ufeff", "this is a byte-order mark, as where two files were joined, so delete it"},
      {U"\u2018\u2019\u201c\u201d\u201e", "this is a curly quote, so type a straight \""},
      {U"\u2010\u2011\u2013\u2014\u2212", "this is a typographic dash, so type '-'"},
      {U"\x1a", "this is DOS's end-of-file mark, so delete it"}};
  for (auto [characters, repair] : lookalikes)
    if (llvm::is_contained(characters, character))
      return repair;
  return "retype this character";
}

class Lexer {
public:
  Lexer(llvm::StringRef text, uint32_t file) : text(text), file(file) {}

  LexedFile run() {
    checkEncoding();
    while (offset < text.size())
      scan();
    if (!open.empty())
      failUnclosed();
    Position end = result.tokens.empty() ? Position{file} : result.tokens.back().at;
    result.tokens.push_back({TokenKind::FileEnd, end, {}});
    return std::move(result);
  }

private:
  Position here() const { return {file, line, static_cast<uint32_t>(offset - lineStart + 1)}; }

  void checkEncoding() const {
    if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff"))
      fail(Problem::Encoding, here(), "this file is UTF-16", "save it as UTF-8");
    const llvm::UTF8 *cursor = text.bytes_begin();
    llvm::isLegalUTF8String(&cursor, text.bytes_end());
    size_t bad = std::min<size_t>(cursor - text.bytes_begin(), text.find('\0'));
    if (bad == text.size())
      return;
    llvm::StringRef before = text.take_front(bad);
    Position at{file, static_cast<uint32_t>(before.count('\n') + 1),
                static_cast<uint32_t>(bad - (before.rfind('\n') + 1) + 1)};
    fail(Problem::Encoding, at,
         fmt::format("byte 0x{:02x} is not UTF-8 text", text.bytes_begin()[bad]),
         "save the file as UTF-8");
  }

  void scan() {
    llvm::StringRef rest = text.drop_front(offset);
    char c = rest.front();
    if (c == '\n')
      return endLine();
    if (llvm::isSpace(c)) {
      ++offset;
      return;
    }
    if (c == '#')
      return scanComment(rest.split('\n').first);
    if (c == '"')
      return scanString(rest);
    if (llvm::isDigit(c) || (c == '.' && llvm::isDigit(rest[1])))
      return scanNumber(rest);
    if (isNameCharacter(c))
      return scanName(rest);
    for (llvm::StringRef symbol : longSymbols)
      if (symbol.front() == c && rest.starts_with(symbol))
        return add(TokenKind::Symbol, symbol.size());
    if (!shortSymbols.contains(c))
      failStray(rest);
    add(TokenKind::Symbol, 1);
    matchBracket(result.tokens.back());
  }

  void add(TokenKind kind, size_t length) {
    result.tokens.push_back({kind, here(), text.substr(offset, length)});
    offset += length;
  }

  void endLine() {
    if (open.empty() && !result.tokens.empty() && result.tokens.back().kind != TokenKind::LineEnd)
      add(TokenKind::LineEnd, 0);
    lineStart = ++offset;
    ++line;
  }

  void scanComment(llvm::StringRef comment) {
    bool alone = text.slice(lineStart, offset).trim().empty();
    result.commentsByLine.try_emplace(line, Comment{comment.ltrim('#').trim(), alone});
    offset += comment.size();
  }

  void scanString(llvm::StringRef rest) {
    size_t end = rest.find_first_of("\"\n", 1);
    if (rest[end] != '"')
      fail(Problem::Syntax, here(), "this string does not end on its line",
           "close it with a straight \"");
    add(TokenKind::String, end + 1);
  }

  /// Takes whatever clings to the digits, so that the parser can refuse `1.0f` as a whole.
  void scanNumber(llvm::StringRef rest) {
    bool hex = rest.starts_with_insensitive("0x");
    size_t end = 1;
    while (isNameCharacter(rest[end]) || (rest[end] == '.' && rest[end + 1] != '.') ||
           (!hex && llvm::toLower(rest[end - 1]) == 'e' && (rest[end] == '+' || rest[end] == '-')))
      ++end;
    add(TokenKind::Number, end);
  }

  void scanName(llvm::StringRef rest) {
    size_t length = rest.take_while(isNameCharacter).size();
    if (length > limits::nameLength)
      fail(Problem::Limit, here(), "this name passes the limit of 1,024 characters");
    add(TokenKind::Name, length);
  }

  void matchBracket(const Token &token) {
    char c = token.text.front();
    if (c == '(' || c == '[') {
      if (open.size() == limits::nesting)
        fail(Problem::Limit, token.at, "brackets pass the nesting limit of 64",
             "give inner parts names of their own");
      open.push_back(token);
    } else if (c == ')' || c == ']') {
      if (open.empty())
        fail(Problem::Syntax, token.at, fmt::format("this '{}' closes nothing", c));
      if (open.back().text != (c == ')' ? "(" : "["))
        throw Diagnostic(Problem::Syntax, token.at,
                         fmt::format("'{}' cannot close '{}'", c, open.back().text))
            .withNote(open.back().at, "opened here");
      open.pop_back();
    } else if ((c == '{' || c == '}') && !open.empty()) {
      failUnclosed();
    }
  }

  [[noreturn]] void failUnclosed() const {
    fail(Problem::Syntax, open.back().at,
         fmt::format("this '{}' is never closed", open.back().text));
  }

  [[noreturn]] void failStray(llvm::StringRef rest) const {
    char c = rest.front();
    if (llvm::isPrint(c))
      fail(Problem::Syntax, here(), fmt::format("unexpected character '{}'", c),
           c == '\''   ? "strings take double quotes"
           : c == '\\' ? "a statement goes on over lines while a bracket is open: add parentheses"
                       : "");
    llvm::UTF32 code = 0;
    const llvm::UTF8 *cursor = rest.bytes_begin();
    llvm::convertUTF8Sequence(&cursor, rest.bytes_end(), &code, llvm::strictConversion);
    fail(Problem::Syntax, here(), fmt::format("unexpected character U+{:04X}", code),
         fmt::format("outside comments and strings, a spec is plain ASCII: {}", repairOf(code)));
  }

  llvm::StringRef text;
  uint32_t file;
  uint32_t line = 1;
  size_t offset = 0;
  size_t lineStart = 0;
  std::vector<Token> open;
  LexedFile result;
};

} // namespace

std::string normalizeText(llvm::StringRef bytes) {
  bytes.consume_front("\xef\xbb\xbf");
  std::string text;
  text.reserve(bytes.size() + 1);
  char previous = 0;
  for (char c : bytes) {
    if (c != '\n' || previous != '\r')
      text += c == '\r' ? '\n' : c;
    previous = c;
  }
  if (!text.ends_with('\n'))
    text += '\n';
  return text;
}

LexedFile lex(llvm::StringRef text, uint32_t file) { return Lexer(text, file).run(); }

} // namespace kgen::frontend
