// A config.json, seen from its language model.
#pragma once

#include "llvm/Support/JSON.h"

#include <string>
#include <vector>

namespace kgen::import {

/// One object of a config.
struct ConfigSection {
  std::string file;
  std::string prefix; ///< What its keys are nested in, such as "text_config.".
  const llvm::json::Object *object = nullptr;

  /// Follows the dots in `key`. Null if it is absent.
  const llvm::json::Value *lookup(llvm::StringRef key) const;

  /// The same, but also null if the value is `null`.
  const llvm::json::Value *given(llvm::StringRef key) const;

  /// Empty if there is none.
  std::string modelType() const;

  /// Throws an InputError that reads "FILE: KEY `what`".
  [[noreturn]] void fail(llvm::StringRef key, std::string_view what) const;
};

class Config {
public:
  /// Descends through `nestingKeys` for as long as one holds an object.
  Config(const ConfigSection &whole, llvm::ArrayRef<std::string> nestingKeys);

  /// The language model's, then each one around it.
  llvm::ArrayRef<ConfigSection> sections() const { return chain; }

  /// Those that describe the language model itself: up to the first that has a `model_type`, and
  /// any that repeat it. The rest are wrappers.
  llvm::ArrayRef<ConfigSection> ownSections() const { return sections().take_front(ownCount); }

  const ConfigSection &language() const { return chain.front(); }

  /// The innermost with a `model_type`, or else the whole config.
  const ConfigSection &typed() const { return chain[typedIndex]; }

private:
  std::vector<ConfigSection> chain;
  size_t typedIndex = 0;
  size_t ownCount = 1;
};

} // namespace kgen::import
