// What configs call things, whatever the model. It is data: models/common/vocabulary.json.
#pragma once

#include "compiler/import/Fields.h"

namespace kgen::import {

/// One thing about a router, such as its score function.
struct RouterTrait {
  std::vector<std::string> keys; ///< Every name that a config is known to give it.
  std::vector<Scalar> usually;   ///< What holds for a mapping that does not say.
  std::vector<Scalar> unset;     ///< Values that stand for `null`.
  std::string cancelledBy;       ///< A trait that undoes this one if the two are equal.
};

/// Globs over a key's name, in which `*` is any text.
struct KeyPatterns {
  std::vector<std::string> globs;

  bool match(llvm::StringRef key) const;
};

struct Vocabulary {
  std::vector<std::string> nestingKeys; ///< Where a wrapper keeps its language model.
  std::vector<std::string> layerKeys;   ///< Where single layers override other keys.
  std::map<std::string, RouterTrait> traits;
  // Other keys are sorted by the first of these that matches.
  KeyPatterns harmless;
  KeyPatterns routing;
  KeyPatterns doubtful;
  std::map<std::string, std::string> refusedTypes; ///< Each with its reason.
};

Vocabulary parseVocabulary(llvm::StringRef text, const std::string &file);

} // namespace kgen::import
