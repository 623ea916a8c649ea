// From a Hugging Face config to specs, in memory.
#pragma once

#include "compiler/import/Catalog.h"
#include "compiler/import/Settings.h"

namespace kgen::import {

struct ImportedModel {
  std::string name;
  std::map<std::string, Setting> settings; ///< Those that shaped the specs.
  std::vector<std::string> notes;
  std::vector<std::string> warnings;            ///< Keys that the specs may not follow.
  std::map<std::string, std::string> specs;     ///< By file name.
  std::map<std::string, std::string> libraries; ///< What the specs import, by relative path.
};

/// Throws an InputError that names the key at fault. The specs' own `require`s are not checked.
ImportedModel importModel(const Catalog &catalog, llvm::StringRef config,
                          const std::string &configFile);

} // namespace kgen::import
