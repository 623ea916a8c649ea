#include "compiler/import/Mapping.h"

#include "support/Error.h"

#include "llvm/ADT/StringExtras.h"

#include <fmt/format.h>

namespace kgen::import {

namespace json = llvm::json;

std::string spell(const Scalar &value) {
  if (const bool *flag = std::get_if<bool>(&value))
    return *flag ? "true" : "false";
  if (const std::string *text = std::get_if<std::string>(&value))
    return *text;
  std::string number = fmt::format("{}", std::get<double>(value));
  if (size_t exponent = number.find("e-0"); exponent != std::string::npos)
    number.erase(exponent + 2, 1);
  return number;
}

namespace {

/// Reads the fields of one object. It refuses those that nobody asked for, since a misspelt
/// limit or default would otherwise give wrong kernels in silence.
class Fields {
public:
  Fields(const json::Value &value, std::string place) : place(std::move(place)) {
    if (!value.getAsObject())
      fail("should be an object");
    unread = *value.getAsObject();
  }

  template <typename T>
  Fields &optional(llvm::StringRef key, T &result);

  void finish() const {
    if (!unread.empty())
      fail(fmt::format("has the unknown field '{}'", unread.begin()->first.str()));
  }

  [[noreturn]] void fail(std::string_view what) const {
    throw InputError(fmt::format("{} {}", place, what));
  }

private:
  std::string place;
  json::Object unread;
};

template <typename T>
T expected(std::optional<T> value, const std::string &place, std::string_view what) {
  if (!value)
    throw InputError(fmt::format("{} should be {}", place, what));
  return *value;
}

void read(const json::Value &value, const std::string &place, std::string &result) {
  result = expected(value.getAsString(), place, "a string");
  if (result.empty() || llvm::any_of(result, [](unsigned char c) { return c < ' '; }))
    throw InputError(fmt::format("{} should be one line of text", place));
}

void read(const json::Value &value, const std::string &place, double &result) {
  result = expected(value.getAsNumber(), place, "a number");
}

void read(const json::Value &value, const std::string &place, Scalar &result) {
  if (std::optional<bool> flag = value.getAsBoolean())
    result = *flag;
  else if (value.getAsString())
    read(value, place, result.emplace<std::string>());
  else
    result = expected(value.getAsNumber(), place, "a number, a boolean or a string");
}

void read(const json::Value &value, const std::string &place, ValueType &result) {
  static const std::map<llvm::StringRef, ValueType> types = {{"integer", ValueType::Integer},
                                                             {"float", ValueType::Float},
                                                             {"boolean", ValueType::Boolean},
                                                             {"text", ValueType::Text}};
  auto found = types.find(value.getAsString().value_or(""));
  if (found == types.end())
    throw InputError(fmt::format("{} should be integer, float, boolean or text", place));
  result = found->second;
}

void read(const json::Value &value, const std::string &place, ValueRule &result);
void read(const json::Value &value, const std::string &place, TemplateChoice &result);
void read(const json::Value &value, const std::string &place, Note &result);
template <typename T>
void read(const json::Value &value, const std::string &place, std::map<std::string, T> &result);

template <typename T>
void read(const json::Value &value, const std::string &place, std::optional<T> &result) {
  if (!value.getAsNull())
    read(value, place, result.emplace());
}

template <typename T>
void read(const json::Value &value, const std::string &place, std::vector<T> &result) {
  const json::Array *array = value.getAsArray();
  if (!array)
    throw InputError(fmt::format("{} should be a list", place));
  for (const json::Value &element : *array) {
    std::string elementPlace = fmt::format("{}[{}]", place, result.size());
    read(element, elementPlace, result.emplace_back());
  }
}

template <typename T>
void read(const json::Value &value, const std::string &place, std::map<std::string, T> &result) {
  const json::Object *object = value.getAsObject();
  if (!object)
    throw InputError(fmt::format("{} should be an object", place));
  for (const auto &[key, element] : *object)
    read(element, place + "." + key.str(), result[key.str()]);
}

template <typename T>
Fields &Fields::optional(llvm::StringRef key, T &result) {
  if (const json::Value *value = unread.get(key)) {
    read(*value, place + (place.ends_with(':') ? " " : ".") + key.str(), result);
    unread.erase(key);
  }
  return *this;
}

void read(const json::Value &value, const std::string &place, ValueRule &result) {
  if (!value.getAsObject())
    return read(value, place, result.fallback.emplace());
  Fields fields(value, place);
  if (!value.getAsObject()->get("type"))
    fields.fail("needs a type");
  fields.optional("type", result.type);
  if (result.type == ValueType::Integer)
    result.max = INT32_MAX;
  fields.optional("count", result.count)
      .optional("keys", result.keys)
      .optional("older_keys", result.olderKeys)
      .optional("default", result.fallback)
      .optional("if_null", result.ifNull)
      .optional("choices", result.choices)
      .optional("min", result.min)
      .optional("max", result.max)
      .optional("above", result.above)
      .finish();
  if (result.keys.empty() && result.count.empty())
    fields.fail("needs keys to read");
  // Text can reach a spec, so a config may only choose it from a list.
  if (result.type == ValueType::Text && result.choices.empty())
    fields.fail("is text, so it needs choices");
}

void read(const json::Value &value, const std::string &place, TemplateChoice &result) {
  Fields(value, place)
      .optional("when", result.when)
      .optional("templates", result.templates)
      .finish();
}

void read(const json::Value &value, const std::string &place, Note &result) {
  Fields(value, place).optional("when", result.when).optional("text", result.text).finish();
}

/// Objects merge key by key, and anything else replaces what was there.
void overlay(json::Object &base, const json::Object &changes) {
  for (const auto &[key, change] : changes) {
    json::Object *inner = base.getObject(key);
    if (inner && change.getAsObject())
      overlay(*inner, *change.getAsObject());
    else
      base[key] = change;
  }
}

/// Lays a document over `merged`, after those it extends. `budget` ends a cycle.
void inherit(json::Object &merged, const MappingDocuments &documents,
             const MappingDocument &document, int &budget) {
  if (document.json.getNumber("version") != mappingVersion)
    throw InputError(fmt::format("{}: this kgen reads mappings with \"version\": {}", document.file,
                                 mappingVersion));
  if (--budget < 0)
    throw InputError(fmt::format("{}: `extends` goes round in a cycle", document.file));
  std::vector<std::string> bases;
  Fields(json::Object(document.json), document.file + ":").optional("extends", bases);
  for (const std::string &base : bases) {
    auto found = documents.find(base);
    if (found == documents.end())
      throw InputError(fmt::format("{}: it extends '{}', but no models/{}.json was found",
                                   document.file, base, base));
    inherit(merged, documents, found->second, budget);
  }
  for (const char *identity : {"name", "model_types", "architectures"})
    merged.erase(identity);
  overlay(merged, document.json);
}

bool isSpecFileName(llvm::StringRef name) {
  return name.consume_back(".kgen") && !name.empty() &&
         llvm::all_of(name, [](char c) { return llvm::isAlnum(c) || c == '_'; });
}

} // namespace

Mapping resolveMapping(const MappingDocuments &documents, const std::string &name) {
  const MappingDocument &document = documents.at(name);
  json::Object merged;
  int budget = 64;
  inherit(merged, documents, document, budget);
  merged.erase("version");
  merged.erase("extends");

  Mapping mapping;
  mapping.file = document.file;
  Fields fields(std::move(merged), document.file + ":");
  fields.optional("name", mapping.name)
      .optional("model_types", mapping.modelTypes)
      .optional("architectures", mapping.architectures)
      .optional("values", mapping.values)
      .optional("tensors", mapping.tensors)
      .optional("files", mapping.files)
      .optional("dense", mapping.dense)
      .optional("notes", mapping.notes)
      .finish();
  if (mapping.name.empty() || mapping.files.empty())
    fields.fail("a model's mapping needs a name and files");
  for (const auto &[file, choices] : mapping.files)
    if (!isSpecFileName(file))
      fields.fail(fmt::format("'{}' should be a plain file name that ends in .kgen", file));
  return mapping;
}

} // namespace kgen::import
