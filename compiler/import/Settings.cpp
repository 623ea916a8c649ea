#include "compiler/import/Settings.h"

#include "compiler/import/PythonJson.h"
#include "compiler/support/Error.h"

#include <fmt/ranges.h>

#include <cmath>

namespace kgen::import {

namespace json = llvm::json;

namespace {

/// What one section of a config says of one value.
struct SectionReader {
  const Mapping &mapping;
  const ValueRule &rule;
  const ConfigSection &section;

  std::optional<Setting> read() const;
  std::optional<Setting> counted() const;
  std::optional<Setting> given(llvm::ArrayRef<std::string> keys) const;
  json::Value single(llvm::StringRef key, const json::Value &value) const;
  Scalar checked(llvm::StringRef key, const json::Value &value) const;
};

std::optional<Setting> SectionReader::read() const {
  if (std::optional<Setting> setting = counted())
    return setting;
  for (const std::vector<std::string> *keys : {&rule.keys, &rule.olderKeys})
    if (std::optional<Setting> setting = given(*keys))
      return setting;
  if (rule.ifNull)
    for (const std::string &key : rule.keys)
      if (section.lookup(key))
        return Setting{*rule.ifNull, Setting::Origin::Null, section.prefix + key};
  return std::nullopt;
}

std::optional<Setting> SectionReader::counted() const {
  for (const auto &[key, item] : rule.count) {
    const json::Value *value = section.given(key);
    if (!value)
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

std::optional<Setting> SectionReader::given(llvm::ArrayRef<std::string> keys) const {
  std::optional<Setting> first;
  for (const std::string &key : keys) {
    const json::Value *value = section.given(key);
    if (!value)
      continue;
    Scalar scalar = checked(key, single(key, *value));
    if (!first)
      first = Setting{scalar, Setting::Origin::Config, section.prefix + key};
    else if (scalar != first->value)
      section.fail(key, fmt::format("is {}, but {} means the same and is {}. Remove the wrong one.",
                                    spell(scalar), first->key, spell(first->value)));
  }
  return first;
}

json::Value SectionReader::single(llvm::StringRef key, const json::Value &value) const {
  const json::Array *list = value.getAsArray();
  if (!rule.mayBeList || !list || list->empty())
    return value;
  if (!llvm::all_equal(*list))
    section.fail(key, fmt::format("is {}, but one kernel takes one value. Import a copy of the "
                                  "config for each, and build each with its own --name.",
                                  describe(value)));
  return list->front();
}

Scalar SectionReader::checked(llvm::StringRef key, const json::Value &value) const {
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
    std::string advice = "If that is right, write a mapping as docs/models.md describes.";
    section.fail(key, fmt::format("is {}, but kgen knows {}'s formula only for {}. {}",
                                  describe(value), mapping.name, fmt::join(choices, " or "),
                                  rule.reason.empty() ? advice : rule.reason));
  }
  return scalar;
}

} // namespace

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
  if (rule.isConstant())
    return {*rule.fallback, Setting::Origin::Constant, ""};
  for (const ConfigSection &section : config.ownSections())
    if (std::optional<Setting> setting = SectionReader{mapping, rule, section}.read())
      return *setting;
  for (const ConfigSection &section : config.sections())
    if (auto setting = SectionReader{mapping, rule, section}.given(rule.outerKeys))
      return *setting;

  bool outer = rule.keys.empty() && rule.count.empty();
  const ConfigSection &section = outer ? config.sections().back() : config.language();
  const std::string &key = outer               ? rule.outerKeys.front()
                           : rule.keys.empty() ? rule.count.begin()->first
                                               : rule.keys.front();
  if (!rule.fallback)
    section.fail(key, fmt::format("is {}, and {} has no default for it. Set it in the config.",
                                  section.lookup(key) ? "null" : "missing", mapping.name));
  return {*rule.fallback, Setting::Origin::Default, section.prefix + key};
}

} // namespace kgen::import
