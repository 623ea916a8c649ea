// From bytes to tokens.
#pragma once

#include "compiler/frontend/Diagnostic.h"

namespace kgen::frontend {

enum class TokenKind : uint8_t { Name, Number, String, Symbol, LineEnd, FileEnd };

struct Token {
  TokenKind kind;
  Position at;
  std::string_view text; ///< A string's includes its quotes.
};

struct Comment {
  std::string_view text; ///< Without the `#` and the space around it.
  bool standsAlone;      ///< No code precedes it on its line.
};

struct LexedFile {
  /// Ends in FileEnd. Brackets match, and hold no LineEnd.
  std::vector<Token> tokens;
  llvm::DenseMap<uint32_t, Comment> commentsByLine;
};

/// Drops a byte-order mark, and ends every line with LF.
std::string normalizeText(llvm::StringRef bytes);

/// `text` must be normalised, and outlive the result.
LexedFile lex(llvm::StringRef text, uint32_t file);

} // namespace kgen::frontend
