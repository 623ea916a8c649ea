// A mapping's values, as one config sets them.
#pragma once

#include "compiler/import/Config.h"
#include "compiler/import/Mapping.h"

namespace kgen::import {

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
  Settings(const Mapping &mapping, const Config &config) : mapping(mapping), config(config) {}

  const Setting &get(const std::string &name);
  bool hold(const Condition &condition);
  const std::map<std::string, Setting> &used() const { return settings; }

private:
  Setting resolve(const ValueRule &rule) const;

  const Mapping &mapping;
  const Config &config;
  std::map<std::string, Setting> settings;
};

} // namespace kgen::import
