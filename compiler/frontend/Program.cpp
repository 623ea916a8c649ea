#include "compiler/frontend/Program.h"

#include "compiler/frontend/Builtins.h"
#include "compiler/frontend/Habits.h"
#include "compiler/frontend/Lexer.h"
#include "compiler/frontend/Limits.h"
#include "compiler/frontend/Parser.h"
#include "compiler/frontend/Typos.h"
#include "compiler/support/Error.h"

#include <fmt/format.h>

#include <cstring>
#include <fstream>

namespace fs = std::filesystem;

namespace kgen::frontend {
namespace {

fs::path identityOf(const fs::path &path) {
  std::error_code error;
  fs::path canonical = fs::weakly_canonical(path, error);
  return error ? path : canonical;
}

void checkUnique(llvm::DenseMap<llvm::StringRef, Position> &seen, Name name) {
  if (auto [earlier, isNew] = seen.try_emplace(name.text, name.at); !isNew)
    failDuplicate(name, earlier->second);
}

} // namespace

void failDuplicate(Name again, Position first) {
  throw Diagnostic(Problem::DuplicateName, again.at,
                   fmt::format("the name '{}' is already taken", again.text),
                   "rename one of them, and its uses")
      .withNote(first, "taken here");
}

std::string readSpecFile(const fs::path &path) {
  std::ifstream stream(path, std::ios::binary);
  std::string bytes;
  char chunk[1 << 14];
  while (stream && bytes.size() <= limits::fileBytes) {
    stream.read(chunk, sizeof chunk);
    bytes.append(chunk, stream.gcount());
  }
  if (!stream && !stream.eof())
    throw InputError(fmt::format("cannot read {}: {}", path.string(), std::strerror(errno)));
  return bytes;
}

Program::Program(SourceFiles &files, const fs::path &path, llvm::StringRef bytes,
                 const LoadOptions &options)
    : files(files), options(options) {
  load(path, bytes, 0);
  collectFunctions();
  for (const Function *function : llvm::make_second_range(functions))
    checkCall(*function, function->name.at, 1);
  for (const Kernel &kernel : kernels())
    checkCalls(
        kernel.body,
        llvm::map_to_vector(kernel.parameters, [](const Parameter &each) { return each.name; }), 0);
}

uint32_t Program::load(const fs::path &path, llvm::StringRef bytes, size_t depth) {
  auto index = static_cast<uint32_t>(files.size());
  files.push_back({path, normalizeText(bytes.take_front(limits::fileBytes))});
  if (bytes.size() > limits::fileBytes)
    fail(Problem::Limit, {index}, "this file passes the size limit of 1 MiB",
         "use repeat and def, or split it and import the parts");
  unitsByPath.emplace(identityOf(path), index);
  Unit &unit = units.emplace_back(Unit{parseFile(files.back().text, index), {}});
  llvm::DenseSet<llvm::StringRef> spellings;
  for (Name import : unit.syntax.imports)
    if (spellings.insert(import.text).second)
      unit.imports.push_back(loadImport(import, depth + 1));
  unit.isLoading = false;
  return index;
}

uint32_t Program::loadImport(Name import, size_t depth) {
  fs::path path = findImport(import);
  if (auto known = unitsByPath.find(identityOf(path)); known != unitsByPath.end()) {
    if (units[known->second].isLoading)
      fail(Problem::ImportCycle, import.at,
           fmt::format("import cycle: \"{}\" leads back to this file", import.text),
           "move the functions that both need to a file of their own");
    return known->second;
  }
  if (depth > limits::nesting)
    fail(Problem::Limit, import.at, "imports pass the nesting limit of 64");
  try {
    return load(path, readSpecFile(path), depth);
  } catch (Diagnostic &diagnostic) {
    diagnostic.notes.emplace_back(import.at, "imported here");
    throw;
  } catch (const InputError &error) {
    fail(Problem::Import, import.at, error.what());
  }
}

fs::path Program::findImport(Name import) const {
  std::vector<fs::path> folders = {files[import.at.file].path.parent_path()};
  llvm::append_range(folders, options.includeFolders);
  if (!options.installedSpecs.empty())
    folders.push_back(options.installedSpecs);
  std::vector<std::string> tried;
  for (const fs::path &folder : folders) {
    std::error_code ignored;
    if (fs::is_regular_file(folder / import.text, ignored))
      return folder / import.text;
    tried.push_back(folder.empty() ? "." : folder.string());
  }
  fail(Problem::Import, import.at, fmt::format("cannot find \"{:.200}\"", import.text),
       llvm::StringRef(import.text).contains('\\')
           ? "folders are parted by '/', not by a backslash"
           : fmt::format("it is not in {}; add its folder with -I", llvm::join(tried, " or ")));
}

void Program::collectFunctions() {
  llvm::DenseMap<llvm::StringRef, Position> seen;
  for (const Kernel &kernel : kernels())
    checkUnique(seen, kernel.name);
  for (const Unit &unit : llvm::reverse(units)) {
    for (const Function &function : unit.syntax.functions) {
      Name name = function.name;
      if (const Builtin *builtin = findBuiltin(name.text); builtin && !builtin->mayBeRedefined)
        fail(Problem::DuplicateName, name.at, fmt::format("'{}' is a built-in function", name.text),
             fmt::format("rename it and its calls, such as to 'my_{}'", name.text));
      checkUnique(seen, name);
      functions.insert({name.text, &function});
      llvm::DenseMap<llvm::StringRef, Position> arguments;
      for (Name argument : function.arguments)
        checkUnique(arguments, argument);
    }
  }
}

bool Program::reaches(uint32_t from, uint32_t to) const {
  if (auto known = knownReaches.find({from, to}); known != knownReaches.end())
    return known->second;
  bool result = from == to ||
                llvm::any_of(units[from].imports, [&](uint32_t next) { return reaches(next, to); });
  return knownReaches[{from, to}] = result;
}

Program::Callee Program::resolve(std::string_view name, Position at) const {
  const Builtin *builtin = findBuiltin(name);
  // A def hides a built-in function only from the files that import it, so never from a library.
  if (const Function *function = functions.lookup(name))
    if (!builtin || reaches(at.file, function->name.at.file))
      return function;
  if (builtin)
    return builtin;
  std::string help = helpForFunction(name);
  if (help.empty()) {
    std::vector<llvm::StringRef> candidates = builtinNames();
    llvm::append_range(candidates, llvm::make_first_range(functions));
    help = suggest(name, candidates);
  }
  fail(Problem::UnknownFunction, at, fmt::format("unknown function '{}'", name), help);
}

size_t Program::checkCall(const Function &function, Position at, size_t depth) {
  auto [entry, isNew] = heights.try_emplace(&function, 0);
  size_t height = entry->second;
  if (!isNew && height == 0)
    fail(Problem::Recursion, at,
         fmt::format("recursion: this call leads back into '{}'", function.name.text),
         "functions are inlined; to iterate, write repeat N { ... }");
  if (depth + std::max<size_t>(height, 1) - 1 > limits::nesting)
    fail(Problem::Limit, at, "calls pass the nesting limit of 64");
  if (isNew) {
    height = 1 + checkCalls(function.body, function.arguments, depth);
    heights[&function] = height;
  }
  return height;
}

bool Program::knows(std::string_view name) const {
  return findBuiltin(name) || functions.contains(name);
}

size_t Program::checkCalls(llvm::ArrayRef<Statement> body, llvm::ArrayRef<Name> given,
                           size_t depth) {
  // A name may hold a type, and so be a cast. And the side of an `if` may never be taken.
  llvm::DenseSet<llvm::StringRef> bound;
  for (Name name : given)
    bound.insert(name.text);
  size_t height = 0;
  llvm::SmallVector<std::pair<llvm::ArrayRef<Statement>, bool>> blocks = {{body, true}};
  while (!blocks.empty()) {
    auto [block, isSure] = blocks.pop_back_val();
    for (const Statement &statement : block) {
      for (const auto *inner : {&statement.body, &statement.otherwise})
        if (!inner->empty())
          blocks.emplace_back(*inner, isSure && statement.form != Statement::Form::If);
      for (const Term &term :
           llvm::concat<const Term>(statement.place.terms, statement.expression.terms)) {
        const auto *call = std::get_if<Term::Call>(&term.form);
        if (!call || (!knows(call->callee) && (!isSure || bound.contains(call->callee))))
          continue;
        Callee callee = resolve(call->callee, term.at);
        if (const auto *function = std::get_if<const Function *>(&callee))
          height = std::max(height, checkCall(**function, term.at, depth + 1));
      }
      for (Name target : statement.targets)
        bound.insert(target.text);
      for (const Statement &inner :
           llvm::concat<const Statement>(statement.body, statement.otherwise))
        for (Name target : inner.targets)
          bound.insert(target.text);
    }
  }
  return height;
}

} // namespace kgen::frontend
