#include "compiler/import/Config.h"

#include "compiler/import/PythonJson.h"
#include "compiler/support/Error.h"

#include <fmt/format.h>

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

const json::Value *ConfigSection::given(llvm::StringRef key) const {
  const json::Value *value = lookup(key);
  return value && !value->getAsNull() ? value : nullptr;
}

std::string ConfigSection::modelType() const {
  const json::Value *value = given("model_type");
  if (!value)
    return "";
  if (!value->getAsString())
    fail("model_type", fmt::format("is {}, but should be a string", describe(*value)));
  return value->getAsString()->str();
}

/// The first that holds anything, or else the first.
static std::optional<ConfigSection> nestedSection(const ConfigSection &outer,
                                                  llvm::ArrayRef<std::string> nestingKeys) {
  std::optional<ConfigSection> empty;
  for (const std::string &key : nestingKeys) {
    const json::Value *value = outer.given(key);
    if (!value)
      continue;
    if (!value->getAsObject())
      outer.fail(key, fmt::format("is {}, but should be an object", describe(*value)));
    ConfigSection inner{outer.file, outer.prefix + key + ".", value->getAsObject()};
    if (!inner.object->empty())
      return inner;
    if (!empty)
      empty = inner;
  }
  return empty;
}

Config::Config(const ConfigSection &whole, llvm::ArrayRef<std::string> nestingKeys) : chain{whole} {
  while (std::optional<ConfigSection> inner = nestedSection(chain.front(), nestingKeys))
    chain.insert(chain.begin(), *inner);
  while (typedIndex + 1 < chain.size() && typed().modelType().empty())
    ++typedIndex;
  ownCount = typedIndex + 1;
  while (ownCount < chain.size() &&
         chain[ownCount].object->getString("model_type") == typed().modelType())
    ++ownCount;
}

} // namespace kgen::import
