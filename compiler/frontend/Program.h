// A spec with all that it imports.
#pragma once

#include "compiler/frontend/Syntax.h"

#include "llvm/ADT/MapVector.h"

namespace kgen::frontend {

struct Builtin;

/// A file's bytes, or as many as show that it is too long. Throws an InputError.
std::string readSpecFile(const std::filesystem::path &path);

class Program {
public:
  /// Adds the spec and its imports to `files`, which must be empty. Checks what needs no values:
  /// that names are unique and calls lead somewhere, but never in a circle.
  Program(SourceFiles &files, const std::filesystem::path &path, llvm::StringRef bytes,
          const LoadOptions &options);

  const std::vector<Kernel> &kernels() const { return units.front().syntax.kernels; }

  using Callee = std::variant<const Function *, const Builtin *>;
  Callee resolve(std::string_view name, Position at) const;
  /// Whether any function has that name.
  bool knows(std::string_view name) const;

private:
  struct Unit {
    ParsedFile syntax;
    std::vector<uint32_t> imports;
    bool isLoading = true;
  };

  uint32_t load(const std::filesystem::path &path, llvm::StringRef bytes, size_t depth);
  uint32_t loadImport(Name import, size_t depth);
  std::filesystem::path findImport(Name import) const;
  void collectFunctions();
  bool reaches(uint32_t from, uint32_t to) const;
  size_t checkCall(const Function &function, Position at, size_t depth);
  size_t checkCalls(llvm::ArrayRef<Statement> body, llvm::ArrayRef<Name> given, size_t depth);

  SourceFiles &files;
  const LoadOptions &options;
  std::deque<Unit> units; ///< One for each file.
  std::map<std::filesystem::path, uint32_t> unitsByPath;
  llvm::MapVector<llvm::StringRef, const Function *> functions;
  /// The longest chain of calls that starts with each function; 0 while it is being measured.
  llvm::DenseMap<const Function *, size_t> heights;
  mutable llvm::DenseMap<std::pair<uint32_t, uint32_t>, bool> knownReaches;
};

/// Fails with a note at `first`.
[[noreturn]] void failDuplicate(Name again, Position first);

} // namespace kgen::frontend
