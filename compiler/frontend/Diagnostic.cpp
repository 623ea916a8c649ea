#include "compiler/frontend/Diagnostic.h"

#include <fmt/format.h>

namespace kgen::frontend {
namespace {

constexpr std::string_view problemNames[] = {
    "encoding",     "syntax",         "reserved-name", "literal",          "import",
    "import-cycle", "duplicate-name", "unknown-name",  "unknown-function", "recursion",
    "arguments",    "value-count",    "declaration",   "rebinding",        "output",
    "repeat",       "not-constant",   "requirement",   "kind-mismatch",    "shape-mismatch",
    "axis",         "index",          "range",         "zero-divisor",     "table",
    "limit",        "unused-input"};
static_assert(std::size(problemNames) == static_cast<size_t>(Problem::UnusedInput) + 1);

bool continuesCharacter(char byte) { return (byte & 0xc0) == 0x80; }

std::string printable(llvm::StringRef text) {
  std::string result = text.str();
  for (char &c : result)
    if ((static_cast<unsigned char>(c) < ' ' && c != '\t') || c == 0x7f)
      c = '?';
  return result;
}

/// The source line, clipped around `at` if it is long, and a caret below.
std::string excerpt(llvm::StringRef text, Position at) {
  constexpr size_t margin = 100;
  for (uint32_t line = 1; line < at.line && !text.empty(); ++line)
    text = text.split('\n').second;
  text = text.split('\n').first;
  size_t caret = std::min<size_t>(at.column - 1, text.size());
  size_t begin = caret - std::min(caret, margin), end = std::min(text.size(), caret + margin);
  while (begin < caret && continuesCharacter(text[begin]))
    ++begin;
  while (end < text.size() && end > caret && continuesCharacter(text[end]))
    --end;
  std::string before = (begin ? "..." : "") + printable(text.slice(begin, caret)), indent;
  for (char c : before)
    if (!continuesCharacter(c))
      indent += c == '\t' ? '\t' : ' ';
  std::string after = printable(text.slice(caret, end)) + (end < text.size() ? "..." : "");
  return fmt::format("{}\n{}^",
                     llvm::json::isUTF8(before + after) ? before + after
                                                        : llvm::json::fixUTF8(before + after),
                     indent);
}

std::string located(const SourceFiles &files, Position at, llvm::StringRef severity,
                    llvm::StringRef text) {
  const SourceFile &file = files[at.file];
  return fmt::format("{}:{}:{}: {}: {}\n{}", file.path.string(), at.line, at.column, severity.str(),
                     printable(text), excerpt(file.text, at));
}

/// The place itself, then the calls that led there.
void collectPositions(const SourceFiles &files, mlir::Location location,
                      std::vector<Position> &positions) {
  if (auto call = llvm::dyn_cast<mlir::CallSiteLoc>(location)) {
    collectPositions(files, call.getCallee(), positions);
    collectPositions(files, call.getCaller(), positions);
  } else if (auto fused = llvm::dyn_cast<mlir::FusedLoc>(location)) {
    if (!fused.getLocations().empty())
      collectPositions(files, fused.getLocations().front(), positions);
  } else if (auto place = location->findInstanceOf<mlir::FileLineColLoc>()) {
    for (auto [index, file] : llvm::enumerate(files))
      if (file.path.native() == place.getFilename().getValue())
        return positions.push_back(
            {static_cast<uint32_t>(index), place.getLine(), place.getColumn()});
  }
}

} // namespace

void fail(Problem problem, Position at, std::string message, std::string help) {
  throw Diagnostic(problem, at, std::move(message), std::move(help));
}

std::optional<Diagnostic> diagnosticAt(const SourceFiles &files, mlir::Location location,
                                       std::optional<Problem> problem, std::string message) {
  std::vector<Position> positions;
  collectPositions(files, location, positions);
  if (positions.empty())
    return std::nullopt;
  Diagnostic diagnostic(problem, positions.front(), std::move(message));
  for (Position call : llvm::drop_begin(positions))
    diagnostic.notes.emplace_back(call, "in this call");
  return diagnostic;
}

std::string render(const SourceFiles &files, const Diagnostic &diagnostic,
                   llvm::StringRef severity) {
  constexpr size_t notesAtEachEnd = 4;
  std::string message = diagnostic.message;
  if (diagnostic.problem)
    message += fmt::format(" [{}]", problemNames[static_cast<size_t>(*diagnostic.problem)]);
  std::string text = located(files, diagnostic.at, severity, message);
  if (!diagnostic.help.empty())
    text += "\nhelp: " + printable(diagnostic.help);
  size_t count = diagnostic.notes.size();
  for (auto [index, note] : llvm::enumerate(diagnostic.notes)) {
    if (index < notesAtEachEnd || index + notesAtEachEnd >= count)
      text += "\n" + located(files, note.first, "note", note.second);
    else if (index == notesAtEachEnd)
      text += fmt::format("\n({} more notes left out)", count - 2 * notesAtEachEnd);
  }
  return text;
}

} // namespace kgen::frontend
