#include "compiler/import/Settings.h"

#include "compiler/import/PythonJson.h"
#include "support/Error.h"

#include <fmt/ranges.h>

#include <cmath>

namespace kgen::import {

namespace json = llvm::json;

const json::Value *ConfigSection::lookup(llvm::StringRef key) const {
  const json::Object *inner = object;
  for (size_t start = 0;;) {
    size_t dot = key.find('.', start);
    const json::Value *value = inner->get(key.slice(start, dot));
    if (!value || dot == llvm::StringRef::npos)
      return value;
    if (value->getAsNull())
      return nullptr;
    inner = value->getAsObject();
    if (!inner)
      fail(key.take_front(dot), fmt::format("is {}, but should be an object", describe(*value)));
    start = dot + 1;
  }
}

void ConfigSection::fail(llvm::StringRef key, std::string_view what) const {
  throw InputError(fmt::format("{}: {}{} {}", file, prefix, key.str(), what));
}

std::string Setting::source() const {
  switch (origin) {
  case Origin::Constant:
    return "fixed in the model's code";
  case Origin::Default:
    return "the default for " + key;
  case Origin::Null:
    return key + " is null";
  case Origin::Config:
    break;
  }
  return key;
}

const Setting &Settings::get(const std::string &name) {
  if (auto known = settings.find(name); known != settings.end())
    return known->second;
  auto rule = mapping.values.find(name);
  if (rule == mapping.values.end())
    throw InputError(fmt::format("{}: '{}' is used, but is not among its values or tensors",
                                 mapping.file, name));
  return settings[name] = resolve(rule->second);
}

bool Settings::hold(const Condition &condition) {
  return llvm::all_of(condition, [&](auto &part) { return get(part.first).value == part.second; });
}

Setting Settings::resolve(const ValueRule &rule) const {
  if (rule.keys.empty() && rule.count.empty())
    return {*rule.fallback, Setting::Origin::Constant, ""};
  if (std::optional<Setting> setting = counted(rule))
    return *setting;
  for (const std::vector<std::string> *keys : {&rule.keys, &rule.olderKeys})
    if (std::optional<Setting> setting = given(rule, *keys))
      return *setting;
  if (rule.ifNull)
    for (const std::string &key : rule.keys)
      if (section.lookup(key))
        return {*rule.ifNull, Setting::Origin::Null, section.prefix + key};

  const std::string &key = rule.keys.empty() ? rule.count.begin()->first : rule.keys.front();
  if (!rule.fallback)
    section.fail(key, fmt::format("is {}, and {} has no default for it. Set it in the config.",
                                  section.lookup(key) ? "null" : "missing", mapping.name));
  return {*rule.fallback, Setting::Origin::Default, section.prefix + key};
}

std::optional<Setting> Settings::counted(const ValueRule &rule) const {
  for (const auto &[key, item] : rule.count) {
    const json::Value *value = section.lookup(key);
    if (!value || value->getAsNull())
      continue;
    size_t count = 0;
    if (std::optional<llvm::StringRef> text = value->getAsString(); text && item.size() == 1)
      count = text->count(item);
    else if (const json::Array *list = value->getAsArray())
      count = llvm::count(*list, json::Value(item));
    else
      section.fail(key, fmt::format("is {}, but should be a list", describe(*value)));
    return Setting{static_cast<double>(count), Setting::Origin::Config, section.prefix + key};
  }
  return std::nullopt;
}

std::optional<Setting> Settings::given(const ValueRule &rule,
                                       llvm::ArrayRef<std::string> keys) const {
  std::optional<Setting> first;
  for (const std::string &key : keys) {
    const json::Value *value = section.lookup(key);
    if (!value || value->getAsNull())
      continue;
    Scalar scalar = checked(rule, key, *value);
    if (!first)
      first = Setting{scalar, Setting::Origin::Config, section.prefix + key};
    else if (scalar != first->value)
      section.fail(key, fmt::format("is {}, but {} means the same and is {}. Remove the wrong one.",
                                    spell(scalar), first->key, spell(first->value)));
  }
  return first;
}

Scalar Settings::checked(const ValueRule &rule, llvm::StringRef key,
                         const json::Value &value) const {
  auto require = [&](bool holds, std::string_view what) {
    if (!holds)
      section.fail(key, fmt::format("is {}, but must be {}. Correct it in the config.",
                                    describe(value), what));
  };
  std::optional<double> number = value.getAsNumber();
  Scalar scalar;
  if (rule.type == ValueType::Text) {
    require(value.getAsString().has_value(), "a string");
    scalar = value.getAsString()->str();
  } else if (rule.type == ValueType::Boolean) {
    require(value.getAsBoolean().has_value() || number == 0.0 || number == 1.0, "true or false");
    scalar = value.getAsBoolean().value_or(number == 1.0);
  } else {
    require(number.has_value(), "a number");
    require(rule.type != ValueType::Integer || *number == std::trunc(*number), "a whole number");
    require(std::isfinite(*number) || (rule.min <= *number && *number <= rule.max), "finite");
    require(!rule.above || *number > *rule.above, "above " + spell(rule.above.value_or(0)));
    require(*number >= rule.min, "at least " + spell(rule.min));
    if (*number > rule.max)
      section.fail(key, fmt::format("is {}, but kgen's kernels take at most {}. If that is right, "
                                    "keep the engine's own kernel for this model.",
                                    describe(value), spell(rule.max)));
    scalar = *number + 0.0; // Adding zero drops the sign of -0.
  }

  if (!rule.choices.empty() && !llvm::is_contained(rule.choices, scalar)) {
    std::vector<std::string> choices;
    choices.reserve(rule.choices.size());
    for (const Scalar &choice : rule.choices)
      choices.push_back(spell(choice));
    section.fail(key, fmt::format("is {}, but kgen knows {}'s formula only for {}. If that is "
                                  "right, import with a known value and edit the spec.",
                                  describe(value), mapping.name, fmt::join(choices, " or ")));
  }
  return scalar;
}

} // namespace kgen::import
