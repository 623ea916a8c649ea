#include "compiler/import/Identify.h"

#include "compiler/import/PythonJson.h"

#include "llvm/ADT/StringExtras.h"

#include <fmt/format.h>

namespace kgen::import {
namespace {

bool mentionsExperts(const llvm::json::Object &object) {
  return llvm::any_of(object, [](const auto &entry) {
    llvm::StringRef key = entry.first;
    const llvm::json::Object *inner = entry.second.getAsObject();
    return key.contains("expert") || key.contains("moe") || (inner && mentionsExperts(*inner));
  });
}

/// A name without its case, punctuation and doubled letters. Any other difference, however small,
/// may be another model: mistral is not mixtral.
std::string essence(llvm::StringRef type) {
  std::string letters;
  for (char c : type.lower())
    if (!llvm::isPunct(c) && !llvm::isSpace(c) && (llvm::isDigit(c) || !letters.ends_with(c)))
      letters += c;
  return letters;
}

[[noreturn]] void refuseUnknown(const Catalog &catalog, const Config &config) {
  const ConfigSection &typed = config.typed();
  std::string type = typed.modelType();
  if (type.empty())
    typed.fail("model_type", "is missing. Pass the config.json of a Hugging Face checkpoint.");
  std::string what = fmt::format("is {}, which kgen does not know.", describe(type));
  if (config.language().object->get("hidden_size") &&
      !mentionsExperts(*config.sections().back().object))
    typed.fail("model_type",
               fmt::format("{} No key mentions experts, so it seems to be a dense model. {}", what,
                           denseAdvice));
  for (const std::string &known : catalog.modelTypes())
    if (essence(known) == essence(type))
      what += fmt::format(" Did you mean \"{}\"?", known);
  typed.fail("model_type", what + " `kgen import --list` shows the known ones. To add a model, "
                                  "write a mapping as docs/models.md describes, and pass its "
                                  "folder with -I.");
}

std::optional<Mapping> findByWrapper(const Catalog &catalog, const Config &config) {
  for (const ConfigSection &wrapper : config.sections().drop_front(config.ownSections().size())) {
    auto mapping =
        catalog.find("model_types", wrapper.object->getString("model_type").value_or(""));
    if (mapping && mapping->namesInnerModel &&
        !llvm::is_contained(mapping->modelTypes, config.typed().modelType()))
      return mapping;
  }
  return std::nullopt;
}

std::optional<Mapping> findByArchitecture(const Catalog &catalog, const Config &config) {
  for (const ConfigSection &section : config.ownSections())
    if (const llvm::json::Array *architectures = section.object->getArray("architectures"))
      for (const llvm::json::Value &name : *architectures)
        if (auto mapping = catalog.find("architectures", name.getAsString().value_or("")))
          return mapping;
  return std::nullopt;
}

} // namespace

Mapping identify(const Catalog &catalog, const Config &config) {
  if (std::optional<Mapping> mapping = findByWrapper(catalog, config))
    return *mapping;
  std::string type = config.typed().modelType();
  if (std::optional<Mapping> mapping = catalog.find("model_types", type))
    return *mapping;
  if (std::optional<Mapping> mapping = findByArchitecture(catalog, config))
    return *mapping;

  const auto &refused = catalog.vocabulary().refusedTypes;
  if (auto reason = refused.find(type); reason != refused.end())
    config.typed().fail("model_type", fmt::format("is {}, whose router no kernel can express. {}",
                                                  describe(type), reason->second));
  refuseUnknown(catalog, config);
}

} // namespace kgen::import
