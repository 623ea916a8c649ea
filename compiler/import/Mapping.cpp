#include "compiler/import/Mapping.h"

#include "compiler/support/Error.h"

#include "llvm/ADT/StringExtras.h"

#include <fmt/format.h>

namespace kgen::import {

namespace json = llvm::json;

static void read(const json::Value &value, const std::string &place, ValueType &result) {
  static const std::map<llvm::StringRef, ValueType> types = {{"integer", ValueType::Integer},
                                                             {"float", ValueType::Float},
                                                             {"boolean", ValueType::Boolean},
                                                             {"text", ValueType::Text}};
  auto found = types.find(value.getAsString().value_or(""));
  if (found == types.end())
    throw InputError(fmt::format("{} should be integer, float, boolean or text", place));
  result = found->second;
}

static void read(const json::Value &value, const std::string &place, ValueRule &result) {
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
      .optional("outer_keys", result.outerKeys)
      .optional("may_be_list", result.mayBeList)
      .optional("default", result.fallback)
      .optional("if_null", result.ifNull)
      .optional("choices", result.choices)
      .optional("reason", result.reason)
      .optional("min", result.min)
      .optional("max", result.max)
      .optional("above", result.above)
      .finish();
  if (result.isConstant())
    fields.fail("needs keys to read");
  // Text can reach a spec, so a config may only choose it from a list.
  if (result.type == ValueType::Text && result.choices.empty())
    fields.fail("is text, so it needs choices");
}

static void read(const json::Value &value, const std::string &place, TemplateChoice &result) {
  Fields(value, place)
      .optional("when", result.when)
      .optional("templates", result.templates)
      .finish();
}

static void read(const json::Value &value, const std::string &place, Note &result) {
  Fields(value, place).optional("when", result.when).optional("text", result.text).finish();
}

static void read(const json::Value &value, const std::string &place, Fact &result) {
  if (!value.getAsObject())
    return read(value, place, result.value);
  Fields fields(value, place);
  if (!value.getAsObject()->get("is"))
    fields.fail("needs the field 'is'");
  fields.optional("when", result.when).optional("is", result.value).finish();
}

namespace {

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
  for (const char *identity :
       {"name", "model_types", "architectures", "strict", "names_inner_model"})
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
      .optional("refusals", mapping.refusals)
      .optional("router", mapping.router)
      .optional("inert_keys", mapping.inertKeys)
      .optional("strict", mapping.strict)
      .optional("names_inner_model", mapping.namesInnerModel)
      .finish();
  if (mapping.name.empty() || mapping.files.empty())
    fields.fail("a model's mapping needs a name and files");
  for (const auto &[file, choices] : mapping.files)
    if (!isSpecFileName(file))
      fields.fail(fmt::format("'{}' should be a plain file name that ends in .kgen", file));
  return mapping;
}

} // namespace kgen::import
