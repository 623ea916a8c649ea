#include "compiler/frontend/Builtins.h"

#include "compiler/frontend/Habits.h"

#include <fmt/format.h>

namespace kgen::frontend {
namespace {

struct Signature {
  const Builtin *builtin = nullptr;
  llvm::SmallVector<llvm::StringRef, 3> names;
  size_t required = 0;   ///< The first so many names.
  size_t positional = 0; ///< The first so many may be given by position.
  bool takesRest = false;
};

Signature parseSignature(const Builtin &builtin) {
  Signature signature;
  signature.builtin = &builtin;
  for (llvm::StringRef word : llvm::split(builtin.signature, ", ")) {
    if (word == "...") {
      signature.takesRest = true;
    } else if (!word.empty()) {
      signature.required += !word.consume_back("=");
      signature.positional += !signature.takesRest;
      signature.names.push_back(word);
    }
  }
  return signature;
}

const llvm::StringMap<Signature> &signatures() {
  static const llvm::StringMap<Signature> table = [] {
    llvm::StringMap<Signature> result;
    for (llvm::ArrayRef<Builtin> group : {elementwiseBuiltins(), axisBuiltins(), acrossBuiltins()})
      for (const Builtin &builtin : group)
        result[builtin.name] = parseSignature(builtin);
    return result;
  }();
  return table;
}

/// Not "write": leaving out an argument, as in round(x, 2), would change the result.
std::string usage(const Builtin &builtin) {
  return fmt::format("its only form is {}({})", builtin.name, builtin.signature);
}

size_t slotOf(const Signature &signature, Name keyword) {
  const auto *found = llvm::find(signature.names, llvm::StringRef(keyword.text));
  if (found != signature.names.end())
    return found - signature.names.begin();
  std::string help = helpForKeyword(keyword.text, signature.builtin->signature);
  fail(Problem::Arguments, keyword.at,
       fmt::format("{} has no argument '{}'", signature.builtin->name, keyword.text),
       help.empty() ? usage(*signature.builtin) : help);
}

} // namespace

const Builtin *findBuiltin(std::string_view name) {
  auto found = signatures().find(name);
  return found == signatures().end() ? nullptr : found->second.builtin;
}

std::vector<llvm::StringRef> builtinNames() {
  return {signatures().keys().begin(), signatures().keys().end()};
}

Operand callBuiltin(Emitter &emitter, const Builtin &builtin, const Term::Call &call,
                    llvm::ArrayRef<Operand> arguments) {
  const Signature &signature = signatures().at(builtin.name);
  size_t unnamed = llvm::count_if(call.keywords, [](Name name) { return name.text.empty(); });
  size_t placed = std::min(unnamed, signature.positional);
  if (unnamed > placed && !signature.takesRest)
    fail(Problem::Arguments, call.keywords[placed].at,
         fmt::format("too many arguments for {}", builtin.name), usage(builtin));

  BuiltinCall bound{emitter, builtin.name, llvm::to_vector<3>(arguments.take_front(placed)),
                    arguments.slice(placed, unnamed - placed)};
  bound.arguments.resize(signature.names.size());
  unsigned given = (1U << placed) - 1;
  for (size_t index = unnamed; index < arguments.size(); ++index) {
    Name keyword = call.keywords[index];
    size_t slot = slotOf(signature, keyword);
    if (given >> slot & 1)
      fail(Problem::Arguments, keyword.at, fmt::format("'{}' is given twice", keyword.text));
    given |= 1U << slot;
    bound.arguments[slot] = arguments[index];
  }
  if (size_t missing = llvm::countr_one(given); missing < signature.required)
    emitter.fail(
        Problem::Arguments,
        fmt::format("{} lacks its argument '{}'", builtin.name, signature.names[missing].str()),
        usage(builtin));
  return builtin.emit(bound);
}

} // namespace kgen::frontend
