// Edits lines of text blindly, and lets the front end throw out the edits that make no sense.
#include "tools/fuzz/Shrinker.h"

#include "compiler/frontend/Frontend.h"
#include "compiler/support/Error.h"

#include "llvm/ADT/StringExtras.h"

#include <fmt/format.h>

#include <set>

namespace kgen::fuzz {
namespace {

using Lines = std::vector<std::string>;

bool isWordCharacter(char c) { return llvm::isAlnum(c) || c == '_' || c == '.'; }

/// The names and numbers of a line, before any comment.
llvm::SmallVector<llvm::StringRef> wordsOf(llvm::StringRef line) {
  llvm::SmallVector<llvm::StringRef> words;
  for (line = line.split('#').first; !(line = line.drop_until(isWordCharacter)).empty();
       line = line.drop_front(words.back().size()))
    words.push_back(line.take_while(isWordCharacter));
  return words;
}

/// The name that a line assigns, declares or defines, if any.
llvm::StringRef subjectOf(llvm::StringRef line) {
  auto words = wordsOf(line);
  if (words.size() < 2)
    return {};
  if (llvm::is_contained({"in", "out", "inout", "weight", "def"}, words[0]))
    return words[1];
  llvm::StringRef rest = line.ltrim().drop_front(words[0].size());
  return rest.starts_with(" = ") || rest.starts_with("[") ? words[0] : "";
}

bool declaresOutput(llvm::StringRef line) { return line.ltrim().starts_with("out "); }

Lines replaced(Lines lines, llvm::StringRef word, llvm::StringRef replacement) {
  for (std::string &line : lines) {
    std::string result = line;
    auto words = wordsOf(line);
    for (llvm::StringRef found : llvm::reverse(words))
      if (found == word)
        result.replace(found.data() - line.data(), found.size(), replacement);
    line = result;
  }
  return lines;
}

Lines without(Lines lines, llvm::StringRef name) {
  std::erase_if(lines, [&](const std::string &line) { return subjectOf(line) == name; });
  return lines;
}

/// Drops each name that no other line reads, but for outputs.
Lines pruned(Lines lines) {
  for (size_t index = lines.size(); index-- > 0;) {
    std::string name = subjectOf(lines[index]).str();
    if (!name.empty() && llvm::none_of(lines, [&](llvm::StringRef line) {
          return subjectOf(line) == name
                     ? declaresOutput(line) || line.ltrim().starts_with("inout ")
                     : llvm::is_contained(wordsOf(line), name);
        })) {
      lines = without(lines, name);
      index = lines.size();
    }
  }
  return lines;
}

class Shrinker {
public:
  Shrinker(llvm::StringRef spec, llvm::function_ref<bool(const std::string &)> stillFails)
      : stillFails(stillFails) {
    for (llvm::StringRef line : llvm::split(spec.rtrim(), '\n'))
      lines.push_back(line.str());
    tried.insert(textOf(lines));
    types = typesIn(spec).value_or(Types());
  }

  std::string run() {
    accept(lines);
    while (dropOutput() || outputEarlier() || cutStatement() || dropLines() || dropMark() ||
           simplifyWord()) {
    }
    return textOf(lines);
  }

private:
  /// For each named value, its type as a per-token declaration spells it.
  using Types = std::map<std::string, std::string>;

  static std::string textOf(const Lines &lines) { return llvm::join(lines, "\n") + "\n"; }

  std::optional<Types> typesIn(llvm::StringRef text) {
    Spec spec;
    try {
      spec = loadSpecText(context, text);
    } catch (const InputError &) {
      return std::nullopt;
    }
    Types found;
    spec.module->walk([&](mlir::Operation *op) {
      auto name = op->getAttrOfType<mlir::StringAttr>(row::nameAttribute);
      if (!name)
        return;
      mlir::Type kind = row::kindOf(op->getResult(0));
      std::string type = kind.isF32() ? "f32[T" : kind.isInteger(1) ? "bool[T" : "i32[T";
      for (int64_t size : row::shapeOf(op->getResult(0)))
        type += fmt::format(", {}", size);
      found[name.str()] = type + "]";
    });
    return found;
  }

  bool accept(const Lines &edited) {
    Lines candidate = pruned(edited);
    std::string text = textOf(candidate);
    std::optional<Types> found = tried.insert(text).second ? typesIn(text) : std::nullopt;
    if (!found || !stillFails(text))
      return false;
    lines = std::move(candidate);
    types = std::move(*found);
    return true;
  }

  static Lines withDeclaration(Lines edited, const std::string &declaration) {
    auto head =
        llvm::find_if(edited, [](const std::string &line) { return line.starts_with("kernel"); });
    edited.insert(head + 1, "  " + declaration);
    return edited;
  }

  Lines subjects(llvm::function_ref<bool(llvm::StringRef)> wanted) const {
    Lines names;
    for (const std::string &line : lines)
      if (wanted(line) && !subjectOf(line).empty())
        names.push_back(subjectOf(line).str());
    return names;
  }

  Lines namedValues() const {
    return subjects([&](llvm::StringRef line) { return types.contains(subjectOf(line).str()); });
  }

  bool dropOutput() {
    return llvm::any_of(
        llvm::reverse(subjects([](llvm::StringRef line) { return line.contains("out "); })),
        [&](const std::string &name) { return accept(without(lines, name)); });
  }

  /// Makes a value the only output.
  bool outputEarlier() {
    Lines outputs = subjects(declaresOutput), bare = lines;
    for (const std::string &name : outputs)
      bare = without(bare, name);
    return llvm::any_of(namedValues(), [&](const std::string &name) {
      return !llvm::is_contained(outputs, name) &&
             accept(withDeclaration(bare, fmt::format("out {}: {}", name, types.at(name))));
    });
  }

  /// Replaces a value by an input, or by one of its operands.
  bool cutStatement() {
    Lines before = lines;
    for (const std::string &line : llvm::reverse(before)) {
      std::string name = subjectOf(line).str();
      if (name.empty() || !llvm::StringRef(line).contains(" = "))
        continue;
      Lines rest = without(lines, name);
      if (types.contains(name) &&
          accept(withDeclaration(rest, fmt::format("in {}: {}", name, types.at(name)))))
        return true;
      for (llvm::StringRef operand : wordsOf(line))
        if (operand != name && llvm::isAlpha(operand.front()) &&
            accept(replaced(rest, name, operand)))
          return true;
    }
    return false;
  }

  /// Removes one line, or unwraps one repeat.
  bool dropLines() {
    for (size_t index = lines.size(); index-- > 0;) {
      llvm::StringRef line = lines[index];
      if (line.starts_with("# fuzz:"))
        continue;
      Lines edited = lines;
      if (line.ltrim().starts_with("repeat ")) {
        auto end = std::find(edited.begin() + index, edited.end(),
                             line.take_while(llvm::isSpace).str() + "}");
        if (end != edited.end())
          edited.erase(end);
      }
      edited.erase(edited.begin() + index);
      if (accept(edited))
        return true;
    }
    return false;
  }

  bool dropMark() {
    for (size_t index = 0; index < lines.size(); ++index) {
      for (std::string_view mark : {" strided", " optional"}) {
        size_t at = lines[index].find(mark);
        if (at == std::string::npos)
          continue;
        Lines edited = lines;
        edited[index].erase(at, mark.size());
        if (accept(edited))
          return true;
      }
    }
    return false;
  }

  /// Lowers a number everywhere, or widens a storage type.
  bool simplifyWord() {
    std::set<std::string> words;
    for (const std::string &line : lines)
      for (llvm::StringRef word : wordsOf(line))
        words.insert(word.str());
    for (const std::string &word : words) {
      Lines simpler;
      if (int64_t number = 0; !llvm::StringRef(word).getAsInteger(10, number)) {
        for (int64_t lower : {int64_t{2}, int64_t{3}, number / 8, number / 2})
          if (lower > 1 && lower < number)
            simpler.push_back(std::to_string(lower));
      } else if (llvm::is_contained({"bf16", "f16", "f8e4m3", "f8e5m2", "f8e8m0", "f4e2m1"},
                                    word)) {
        simpler = {"f32"};
      } else if (llvm::is_contained({"i8", "u8", "i16", "u16", "u32", "i64"}, word)) {
        simpler = {"i32"};
      }
      if (llvm::any_of(simpler, [&](const std::string &other) {
            return accept(replaced(lines, word, other));
          }))
        return true;
    }
    return false;
  }

  llvm::function_ref<bool(const std::string &)> stillFails;
  mlir::MLIRContext context{mlir::MLIRContext::Threading::DISABLED};
  Lines lines;
  Types types;
  std::set<std::string> tried;
};

} // namespace

std::string shrink(const std::string &spec,
                   llvm::function_ref<bool(const std::string &)> stillFails) {
  return Shrinker(spec, stillFails).run();
}

} // namespace kgen::fuzz
