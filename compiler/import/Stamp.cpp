#include "compiler/import/Stamp.h"

#include "compiler/import/Catalog.h"

#include "llvm/Support/xxhash.h"

#include <fmt/format.h>

namespace kgen::import {

// Users keep these files: a change to this line would make all of them count as edited.
std::string stamped(llvm::StringRef text) {
  return fmt::format(
      "# Written by kgen import, which replaces it only while unedited (v1 {:016x}).\n{}",
      llvm::xxh3_64bits(text), text.str());
}

bool isUnedited(llvm::StringRef text) {
  std::string normal = normalizeText(text);
  return normal == stamped(llvm::StringRef(normal).split('\n').second);
}

} // namespace kgen::import
