#include "compiler/import/SpecTemplate.h"

#include "llvm/ADT/StringExtras.h"

namespace kgen::import {

SpecParts splitImports(llvm::StringRef spec) {
  SpecParts parts;
  std::string rest;
  for (llvm::StringRef line : llvm::split(spec, '\n')) {
    llvm::StringRef code = line.ltrim();
    if (code.consume_front("import") && code.ltrim().starts_with('"'))
      parts.imports.insert(code.ltrim().drop_front().split('"').first.str());
    else
      rest += line.str() + '\n';
  }
  parts.body = llvm::StringRef(rest).trim().str() + '\n';
  return parts;
}

/// The length of the expression that starts `text`, within a list in brackets.
static size_t expressionLength(llvm::StringRef text) {
  int64_t depth = 0;
  for (auto [at, c] : llvm::enumerate(text)) {
    if (depth == 0 && (c == ',' || c == ')' || c == '#'))
      return text.take_front(at).rtrim().size();
    depth += (c == '(' || c == '[') - (c == ')' || c == ']');
  }
  return text.size();
}

/// A parameter's default decides its type, so a float stays one.
static std::string spellLike(const Scalar &value, llvm::StringRef example) {
  auto isInteger = [](llvm::StringRef text) {
    return llvm::all_of(text.ltrim('-'), llvm::isDigit);
  };
  std::string text = spell(value);
  double ignored = 0;
  bool wantsFloat = llvm::to_float(example, ignored) && !isInteger(example);
  return wantsFloat && isInteger(text) ? text + ".0" : text;
}

std::string setDefaults(llvm::StringRef spec,
                        llvm::function_ref<const Scalar *(const std::string &)> valueOf) {
  std::string result;
  auto copy = [&](size_t length) {
    result += spec.take_front(length);
    spec = spec.substr(length);
  };
  bool inHeader = false;
  std::string lastWord;
  while (!spec.empty()) {
    llvm::StringRef word = spec.take_while([](char c) { return llvm::isAlnum(c) || c == '_'; });
    if (!word.empty()) {
      inHeader |= word == "kernel";
      lastWord = word;
      copy(word.size());
    } else if (spec.front() == '#') {
      copy(spec.find('\n'));
    } else if (spec.front() == '"') {
      copy(1);
      copy(spec.find_first_of("\"\n"));
      copy(1);
    } else if (spec.front() == '=' && inHeader) {
      copy(spec.find_first_not_of(" \t", 1));
      llvm::StringRef example = spec.take_front(expressionLength(spec));
      const Scalar *value = valueOf(lastWord);
      result += value ? spellLike(*value, example) : example.str();
      spec = spec.drop_front(example.size());
    } else {
      inHeader &= spec.front() != '{';
      copy(1);
    }
  }
  return result;
}

std::string expandNames(llvm::StringRef text,
                        llvm::function_ref<std::string(const std::string &)> textOf) {
  std::string result;
  while (true) {
    auto [before, rest] = text.split("${");
    result += before;
    if (before.size() == text.size())
      return result;
    auto [name, after] = rest.split('}');
    result += textOf(name.str());
    text = after;
  }
}

} // namespace kgen::import
