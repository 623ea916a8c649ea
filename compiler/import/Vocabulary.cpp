#include "compiler/import/Vocabulary.h"

#include "compiler/import/PythonJson.h"

#include "llvm/Support/GlobPattern.h"

#include <fmt/format.h>

namespace kgen::import {

namespace json = llvm::json;

bool KeyPatterns::match(llvm::StringRef key) const {
  std::string name = key.lower();
  return llvm::any_of(globs, [&](const std::string &glob) {
    return llvm::cantFail(llvm::GlobPattern::create(glob)).match(name);
  });
}

static void read(const json::Value &value, const std::string &place, KeyPatterns &result) {
  read(value, place, result.globs);
  for (const std::string &glob : result.globs)
    if (llvm::Error error = llvm::GlobPattern::create(glob).takeError())
      throw InputError(fmt::format("{}: '{}': {}", place, glob, llvm::toString(std::move(error))));
}

static void read(const json::Value &value, const std::string &place, RouterTrait &result) {
  Fields(value, place)
      .optional("keys", result.keys)
      .optional("usually", result.usually)
      .optional("unset", result.unset)
      .optional("cancelled_by", result.cancelledBy)
      .finish();
}

Vocabulary parseVocabulary(llvm::StringRef text, const std::string &file) {
  Vocabulary vocabulary;
  Fields fields(parseJsonObject(text, file), file + ":");
  fields.optional("nesting_keys", vocabulary.nestingKeys)
      .optional("layer_keys", vocabulary.layerKeys)
      .optional("traits", vocabulary.traits)
      .optional("harmless", vocabulary.harmless)
      .optional("routing", vocabulary.routing)
      .optional("doubtful", vocabulary.doubtful)
      .optional("refused_types", vocabulary.refusedTypes)
      .finish();
  for (const auto &[name, trait] : vocabulary.traits)
    if (!trait.cancelledBy.empty() && !vocabulary.traits.contains(trait.cancelledBy))
      fields.fail(fmt::format("'{}' is not among its traits", trait.cancelledBy));
  return vocabulary;
}

} // namespace kgen::import
