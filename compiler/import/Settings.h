// A mapping's values, as one config sets them.
#pragma once

#include "compiler/import/Mapping.h"

namespace kgen::import {

/// The part of a config that describes the language model.
struct ConfigSection {
  std::string file;
  std::string prefix; ///< What its keys are nested in, such as "text_config.".
  const llvm::json::Object *object = nullptr;

  /// Follows the dots in `key`. Null if it is absent.
  const llvm::json::Value *lookup(llvm::StringRef key) const;

  /// Throws an InputError that reads "FILE: KEY `what`".
  [[noreturn]] void fail(llvm::StringRef key, std::string_view what) const;
};

struct Setting {
  enum class Origin : uint8_t { Constant, Default, Null, Config };

  Scalar value;
  Origin origin = Origin::Constant;
  std::string key; ///< In full. Empty for a constant.

  /// Such as "n_group" or "the default for n_group".
  std::string source() const;
};

/// Reads a value when it is first asked for, so a key that this model's formula does not use can
/// hold anything. Failures are InputErrors that name the key.
class Settings {
public:
  Settings(const Mapping &mapping, ConfigSection section)
      : mapping(mapping), section(std::move(section)) {}

  const Setting &get(const std::string &name);
  bool hold(const Condition &condition);
  const std::map<std::string, Setting> &used() const { return settings; }

private:
  Setting resolve(const ValueRule &rule) const;
  std::optional<Setting> counted(const ValueRule &rule) const;
  std::optional<Setting> given(const ValueRule &rule, llvm::ArrayRef<std::string> keys) const;
  Scalar checked(const ValueRule &rule, llvm::StringRef key, const llvm::json::Value &value) const;

  const Mapping &mapping;
  ConfigSection section;
  std::map<std::string, Setting> settings;
};

} // namespace kgen::import
