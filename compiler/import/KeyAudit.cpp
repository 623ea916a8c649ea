#include "compiler/import/KeyAudit.h"

#include "compiler/import/PythonJson.h"

#include <fmt/ranges.h>

#include <set>

namespace kgen::import {
namespace {

namespace json = llvm::json;

/// As in Python, true is 1 and false is 0. A list says what each of its items says.
bool says(const json::Value &value, const Scalar &fact) {
  if (const json::Array *list = value.getAsArray())
    return llvm::all_of(*list, [&](const json::Value &item) { return says(item, fact); });
  if (const std::string *text = std::get_if<std::string>(&fact))
    return value.getAsString() == *text;
  const bool *flag = std::get_if<bool>(&fact);
  double number = flag ? *flag : std::get<double>(fact);
  std::optional<bool> givenFlag = value.getAsBoolean();
  return givenFlag ? *givenFlag == number : value.getAsNumber() == number;
}

bool saysAny(const json::Value &value, llvm::ArrayRef<Scalar> facts) {
  return llvm::any_of(facts, [&](const Scalar &fact) { return says(value, fact); });
}

class KeyAudit {
public:
  KeyAudit(const Vocabulary &vocabulary, const Mapping &mapping, const Config &config)
      : vocabulary(vocabulary), mapping(mapping), config(config), settings(mapping, config) {
    for (const auto &[name, rule] : mapping.values) {
      readKeys.insert(rule.keys.begin(), rule.keys.end());
      readKeys.insert(rule.olderKeys.begin(), rule.olderKeys.end());
      for (const auto &[key, item] : rule.count)
        readKeys.insert(key);
      outerKeys.insert(rule.outerKeys.begin(), rule.outerKeys.end());
    }
    for (const auto &[name, facts] : mapping.router)
      if (!vocabulary.traits.contains(name))
        throw InputError(fmt::format("{}: router has the unknown trait '{}'", mapping.file, name));
  }

  std::vector<std::string> run() {
    for (auto [depth, section] : llvm::enumerate(config.sections()))
      checkObject(depth, "", *section.object);
    return std::move(warnings);
  }

private:
  /// One key of the section `depth` levels out from the language model.
  struct Entry {
    size_t depth;
    std::string path; ///< From the section.
    llvm::StringRef name;
    const json::Value &value;
    const json::Object &siblings;
  };

  void checkObject(size_t depth, const std::string &prefix, const json::Object &object) {
    for (const json::Object::value_type *member : json::sortedElements(object)) {
      Entry entry{depth, prefix + member->first.str(), member->first, member->second, object};
      if (entry.value.getAsNull() || outerKeys.contains(entry.path) ||
          llvm::is_contained(mapping.inertKeys, entry.path))
        continue;
      const json::Object *inner = entry.value.getAsObject();
      if (const auto *trait = findTrait(entry.name))
        checkTrait(entry, trait->first, trait->second);
      else if (isRead(entry) || vocabulary.harmless.match(entry.name))
        continue;
      else if (llvm::is_contained(vocabulary.layerKeys, entry.name))
        checkLayers(entry);
      else if (inner && mayHoldRoutingKeys(entry))
        checkObject(depth, entry.path + ".", *inner);
      else
        checkUnknown(entry);
    }
  }

  /// One kernel serves every layer, so none may route in its own way.
  void checkLayers(const Entry &entry) {
    auto check = [&](auto label, const json::Value &layer) {
      if (const json::Object *overrides = layer.getAsObject())
        checkObject(entry.depth, fmt::format("{}.{}.", entry.path, label), *overrides);
    };
    if (const json::Array *list = entry.value.getAsArray())
      for (auto [index, layer] : llvm::enumerate(*list))
        check(index, layer);
    if (const json::Object *byLabel = entry.value.getAsObject())
      for (const json::Object::value_type *layer : json::sortedElements(*byLabel))
        check(layer->first.str(), layer->second);
  }

  void checkTrait(const Entry &entry, const std::string &name, const RouterTrait &trait) {
    // A wrapper yields to its language model, but one model's own sections must agree.
    bool stated = isStatedFurtherIn(entry, trait.keys);
    if (isOwn(entry) ? isRead(entry) && (!stated || isRepeated(entry)) : stated)
      return;
    if (saysAny(entry.value, trait.unset) || isCancelled(entry, trait))
      return;
    std::vector<Scalar> facts = factsOf(name, trait);
    if (saysAny(entry.value, facts))
      return;
    if (facts.empty())
      return reject(entry, fmt::format("{}'s spec does not follow that key", mapping.name));
    reject(entry, fmt::format("{}'s spec does not follow that key, and has {} = {}", mapping.name,
                              name, spell(facts.front())));
  }

  void checkUnknown(const Entry &entry) {
    if (!isOwn(entry) && isStatedFurtherIn(entry, {entry.path}))
      return;
    if (vocabulary.routing.match(entry.name))
      reject(entry, fmt::format("kgen does not know what that does to {}'s router", mapping.name));
    else if (vocabulary.doubtful.match(entry.name))
      warn(entry, "kgen does not know that key, and takes it not to affect the router");
  }

  const std::pair<const std::string, RouterTrait> *findTrait(llvm::StringRef key) const {
    for (const auto &trait : vocabulary.traits)
      if (llvm::is_contained(trait.second.keys, key))
        return &trait;
    return nullptr;
  }

  std::vector<Scalar> factsOf(const std::string &name, const RouterTrait &trait) {
    auto stated = mapping.router.find(name);
    if (stated == mapping.router.end())
      return trait.usually;
    std::vector<Scalar> facts;
    for (const Fact &fact : stated->second) {
      if (!settings.hold(fact.when))
        continue;
      std::string text = spell(fact.value);
      llvm::StringRef value = text;
      bool isName = value.consume_front("${") && value.consume_back("}");
      facts.push_back(isName ? settings.get(value.str()).value : fact.value);
    }
    return facts;
  }

  bool isOwn(const Entry &entry) const { return entry.depth < config.ownSections().size(); }
  bool isRead(const Entry &entry) const { return isOwn(entry) && readKeys.contains(entry.path); }

  llvm::ArrayRef<ConfigSection> furtherIn(const Entry &entry) const {
    return config.sections().take_front(entry.depth);
  }

  bool isStatedFurtherIn(const Entry &entry, llvm::ArrayRef<std::string> keys) const {
    return llvm::any_of(furtherIn(entry), [&](const ConfigSection &section) {
      return llvm::any_of(keys, [&](const std::string &key) { return section.object->get(key); });
    });
  }

  bool isRepeated(const Entry &entry) const {
    return llvm::any_of(furtherIn(entry), [&](const ConfigSection &section) {
      const json::Value *value = section.object->get(entry.path);
      return value && *value == entry.value;
    });
  }

  /// Such as 8 groups of which 8 are kept, in a model that has none.
  bool isCancelled(const Entry &entry, const RouterTrait &trait) const {
    if (trait.cancelledBy.empty())
      return false;
    return llvm::any_of(vocabulary.traits.at(trait.cancelledBy).keys, [&](const std::string &key) {
      const json::Value *other = entry.siblings.get(key);
      return other && *other == entry.value && !readKeys.contains(key);
    });
  }

  bool mayHoldRoutingKeys(const Entry &entry) const {
    return vocabulary.routing.match(entry.name) || vocabulary.doubtful.match(entry.name) ||
           llvm::any_of(readKeys, [&](auto &key) { return key.starts_with(entry.path + "."); });
  }

  std::string complaint(const Entry &entry, std::string_view why) const {
    const ConfigSection &section = config.sections()[entry.depth];
    std::string key; // Escaped, as it is the user's text.
    llvm::raw_string_ostream(key).write_escaped(section.prefix + entry.path);
    return fmt::format("{}: {} is {}, but {}.", section.file, key, describe(entry.value), why);
  }

  void warn(const Entry &entry, std::string_view why) { warnings.push_back(complaint(entry, why)); }

  void reject(const Entry &entry, std::string_view why) {
    if (!mapping.strict)
      return warn(entry, why);
    throw InputError(complaint(entry, why) +
                     " If the model's code ignores the key, import a copy of the config without "
                     "it. If not, write a mapping as docs/models.md describes.");
  }

  const Vocabulary &vocabulary;
  const Mapping &mapping;
  const Config &config;
  Settings settings;
  std::set<std::string> readKeys;
  std::set<std::string> outerKeys;
  std::vector<std::string> warnings;
};

} // namespace

std::vector<std::string> auditKeys(const Vocabulary &vocabulary, const Mapping &mapping,
                                   const Config &config) {
  return KeyAudit(vocabulary, mapping, config).run();
}

} // namespace kgen::import
