#include "compiler/import/Catalog.h"

#include "compiler/import/PythonJson.h"
#include "compiler/support/Error.h"
#include "compiler/support/Files.h"

#include <fmt/format.h>

#include <set>

namespace kgen::import {

namespace fs = std::filesystem;

static std::vector<std::string> listed(const MappingDocument &document, llvm::StringRef field) {
  std::vector<std::string> names;
  if (const llvm::json::Array *array = document.json.getArray(field))
    for (const llvm::json::Value &element : *array)
      if (std::optional<llvm::StringRef> name = element.getAsString())
        names.push_back(name->str());
  return names;
}

Catalog::Catalog(std::vector<fs::path> specFolders) : folders(std::move(specFolders)) {
  for (const fs::path &folder : llvm::reverse(folders)) {
    std::set<fs::path> files;
    std::error_code absent;
    for (const fs::directory_entry &entry : fs::directory_iterator(folder / "models", absent))
      if (entry.path().extension() == ".json" && !entry.path().stem().string().starts_with('.'))
        files.insert(entry.path());
    for (const fs::path &file : files)
      addMapping(file.stem().string(), file.string(), readFile(file));
  }
  const char *vocabularyFile = "models/common/vocabulary.json";
  words = parseVocabulary(readSpec(vocabularyFile), vocabularyFile);
}

void Catalog::addMapping(const std::string &name, const std::string &file, llvm::StringRef text) {
  documents[name] = {file, parseJsonObject(text, file)};
  precedence.push_back(name);
}

std::optional<Mapping> Catalog::find(llvm::StringRef field, llvm::StringRef name) const {
  for (const std::string &candidate : llvm::reverse(precedence))
    if (llvm::is_contained(listed(documents.at(candidate), field), name))
      return resolveMapping(documents, candidate);
  return std::nullopt;
}

std::vector<std::string> Catalog::modelTypes() const {
  std::set<std::string> types;
  for (const auto &[name, document] : documents)
    for (std::string &type : listed(document, "model_types"))
      types.insert(std::move(type));
  return {types.begin(), types.end()};
}

std::optional<fs::path> Catalog::findSpec(const fs::path &relative) const {
  if (relative.is_absolute() || llvm::is_contained(relative, ".."))
    throw InputError(fmt::format("'{}' should be a path inside a spec folder", relative.string()));
  for (const fs::path &folder : folders)
    if (std::error_code absent; fs::is_regular_file(folder / relative, absent))
      return folder / relative;
  return std::nullopt;
}

std::string Catalog::readSpec(const fs::path &relative) const {
  if (std::optional<fs::path> path = findSpec(relative))
    return normalizeText(readFile(*path));
  throw InputError(fmt::format("'{}' is neither among the installed specs nor under a -I folder",
                               relative.string()));
}

std::string normalizeText(llvm::StringRef text) {
  text.consume_front("\xEF\xBB\xBF");
  std::string normal = text.str();
  std::erase(normal, '\r');
  if (!normal.ends_with('\n'))
    normal += '\n';
  return normal;
}

} // namespace kgen::import
