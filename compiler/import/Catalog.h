// The models that can be imported: the mappings and templates under a list of spec folders.
#pragma once

#include "compiler/import/Mapping.h"
#include "compiler/import/Vocabulary.h"

#include <filesystem>

namespace kgen::import {

class Catalog {
public:
  /// Reads `models/*.json` under each folder. An earlier folder's files hide a later one's.
  explicit Catalog(std::vector<std::filesystem::path> folders);

  /// Adds a mapping that takes precedence over those present.
  void addMapping(const std::string &name, const std::string &file, llvm::StringRef text);

  /// The mapping whose list `field`, "model_types" or "architectures", holds `name`.
  std::optional<Mapping> find(llvm::StringRef field, llvm::StringRef name) const;

  const Vocabulary &vocabulary() const { return words; }

  /// Sorted.
  std::vector<std::string> modelTypes() const;

  /// The file at `relative` in the first folder that has it.
  std::optional<std::filesystem::path> findSpec(const std::filesystem::path &relative) const;

  /// That file's text, normalised.
  std::string readSpec(const std::filesystem::path &relative) const;

private:
  std::vector<std::filesystem::path> folders;
  Vocabulary words;
  MappingDocuments documents;
  std::vector<std::string> precedence; ///< Document names, the strongest last.
};

/// Without a byte-order mark, with LF line ends and a last newline.
std::string normalizeText(llvm::StringRef text);

} // namespace kgen::import
