// Places in a spec, and messages about them.
#pragma once

#include "compiler/frontend/Frontend.h"

#include <deque>

namespace kgen::frontend {

/// Syntax trees point into these texts, so they must not move.
using SourceFiles = std::deque<SourceFile>;

struct Position {
  uint32_t file = 0; ///< Index among the SourceFiles.
  uint32_t line = 1;
  uint32_t column = 1; ///< In bytes.
};

/// docs/errors.md has an entry for each. Their names are stable.
enum class Problem : uint8_t {
  Encoding,
  Syntax,
  ReservedName,
  Literal,
  Import,
  ImportCycle,
  DuplicateName,
  UnknownName,
  UnknownFunction,
  Recursion,
  Arguments,
  ValueCount,
  Declaration,
  Rebinding,
  Output,
  Repeat,
  NotConstant,
  Requirement,
  KindMismatch,
  ShapeMismatch,
  Axis,
  Index,
  Range,
  ZeroDivisor,
  Table,
  Limit,
  UnusedInput,
};

/// Thrown within the front end. loadSpec renders it into a SpecError.
struct Diagnostic : std::exception {
  Diagnostic(std::optional<Problem> problem, Position at, std::string message,
             std::string help = {})
      : problem(problem), at(at), message(std::move(message)), help(std::move(help)) {}

  std::optional<Problem> problem;
  Position at;
  std::string message;
  std::string help; ///< The likely fix.
  std::vector<std::pair<Position, std::string>> notes;

  Diagnostic &&withNote(Position place, std::string text) && {
    notes.emplace_back(place, std::move(text));
    return std::move(*this);
  }
};

[[noreturn]] void fail(Problem problem, Position at, std::string message, std::string help = {});

/// A diagnostic at an op's location, with a note for each call. Empty if that is in none of
/// `files`.
std::optional<Diagnostic> diagnosticAt(const SourceFiles &files, mlir::Location location,
                                       std::optional<Problem> problem, std::string message);

std::string render(const SourceFiles &files, const Diagnostic &diagnostic,
                   llvm::StringRef severity);

} // namespace kgen::frontend
