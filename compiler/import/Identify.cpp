#include "compiler/import/Identify.h"

#include "compiler/import/PythonJson.h"

#include <fmt/format.h>

namespace kgen::import {
namespace {

/// Multimodal configs nest the language model's under one of these keys.
ConfigSection languageSection(const ConfigSection &whole) {
  for (std::string key : {"text_config", "llm_config", "language_config"}) {
    const llvm::json::Value *value = whole.object->get(key);
    if (!value || value->getAsNull())
      continue;
    if (!value->getAsObject())
      whole.fail(key, fmt::format("is {}, but should be an object", describe(*value)));
    return {whole.file, key + ".", value->getAsObject()};
  }
  return whole;
}

std::string modelTypeOf(const ConfigSection &section) {
  const llvm::json::Value *value = section.lookup("model_type");
  if (!value || value->getAsNull())
    return "";
  if (!value->getAsString())
    section.fail("model_type", fmt::format("is {}, but should be a string", describe(*value)));
  return value->getAsString()->str();
}

bool mentionsExperts(const llvm::json::Object &object) {
  return llvm::any_of(object, [](const auto &entry) {
    llvm::StringRef key = entry.first;
    const llvm::json::Object *inner = entry.second.getAsObject();
    return key.contains("expert") || key.contains("moe") || (inner && mentionsExperts(*inner));
  });
}

[[noreturn]] void refuseUnknown(const Catalog &catalog, const ConfigSection &typed,
                                const ConfigSection &language) {
  std::string type = modelTypeOf(typed);
  std::string advice = "`kgen import --list` shows the known ones. To add a model, write a mapping "
                       "as docs/models.md describes, and pass its folder with -I.";
  std::string what = fmt::format("is {}, which kgen does not know.", describe(type));
  if (language.object->get("hidden_size") && !mentionsExperts(*language.object)) {
    what +=
        fmt::format(" No key mentions experts, so it seems to be a dense model. {}", denseAdvice);
    typed.fail("model_type", what);
  }
  // A model that differs only in a digit is another model, not a slip of the hand.
  auto letters = [](std::string text) {
    std::erase_if(text, [](char c) { return (c >= '0' && c <= '9') || c == '_' || c == '-'; });
    return text;
  };
  for (const std::string &known : catalog.modelTypes()) {
    if (letters(known) != letters(type) &&
        llvm::StringRef(known).edit_distance(type, true, 2) <= 2) {
      what += fmt::format(" Did you mean \"{}\"?", known);
      break;
    }
  }
  typed.fail("model_type", what + " " + advice);
}

} // namespace

Identity identify(const Catalog &catalog, const ConfigSection &whole) {
  ConfigSection language = languageSection(whole);
  const ConfigSection &typed = modelTypeOf(language).empty() ? whole : language;
  std::string type = modelTypeOf(typed);
  if (std::optional<Mapping> mapping = catalog.find("model_types", type))
    return {std::move(*mapping), language};

  if (const llvm::json::Array *architectures = typed.object->getArray("architectures"))
    for (const llvm::json::Value &name : *architectures)
      if (auto mapping = catalog.find("architectures", name.getAsString().value_or("")))
        return {std::move(*mapping), language};

  if (type.empty())
    whole.fail("model_type", "is missing. Pass the config.json of a Hugging Face checkpoint.");
  refuseUnknown(catalog, typed, language);
}

} // namespace kgen::import
