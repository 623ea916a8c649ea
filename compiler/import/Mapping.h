// How one model's config becomes specs. docs/models.md describes the file format.
#pragma once

#include "compiler/import/Fields.h"

#include <cfloat>

namespace kgen::import {

inline constexpr int64_t mappingVersion = 1;

enum class ValueType : uint8_t { Integer, Float, Boolean, Text };

/// Where a value comes from, and what it may be. A constant has only a fallback.
struct ValueRule {
  ValueType type = ValueType::Float;
  /// Keys that hold lists or strings, each with the item to count. They precede the other keys.
  std::map<std::string, std::string> count;
  std::vector<std::string> keys;      ///< Names for one thing, so they must agree.
  std::vector<std::string> olderKeys; ///< Read only when `keys` are absent.
  std::vector<std::string> outerKeys; ///< Read last, and in the enclosing configs too.
  bool mayBeList = false;             ///< A key may repeat its value, as for each layer.
  std::optional<Scalar> fallback;
  std::optional<Scalar> ifNull; ///< Without it, null counts as absent.
  std::vector<Scalar> choices;
  std::string reason; ///< Why there are no other choices.
  double min = -FLT_MAX;
  double max = FLT_MAX;
  std::optional<double> above;

  bool isConstant() const { return keys.empty() && count.empty() && outerKeys.empty(); }
};

/// Holds if each named value is as given.
using Condition = std::map<std::string, Scalar>;

struct TemplateChoice {
  Condition when;
  std::vector<std::string> templates; ///< Joined into one spec. None: the model has no such file.
};

struct Note {
  Condition when;
  std::string text;
};

/// Something that a config may say of the router, because the spec does it.
struct Fact {
  Condition when;
  Scalar value; ///< "${NAME}" stands for that value.
};

struct Mapping {
  std::string file; ///< For errors.
  std::string name;
  std::vector<std::string> modelTypes;
  std::vector<std::string> architectures;
  std::map<std::string, ValueRule> values;
  std::map<std::string, std::string> tensors;
  std::map<std::string, std::vector<TemplateChoice>> files;
  std::vector<Condition> dense;
  std::vector<Note> notes;
  std::vector<Note> refusals;
  std::map<std::string, std::vector<Fact>> router; ///< By the name of a RouterTrait.
  std::vector<std::string> inertKeys;              ///< They do not reach this model's router.
  bool strict = false;          ///< A routing key that the spec does not follow is an error.
  bool namesInnerModel = false; ///< As a wrapper, it overrules the nested config's `model_type`.
};

struct MappingDocument {
  std::string file;
  llvm::json::Object json;
};

/// By file name, without the folder or `.json`.
using MappingDocuments = std::map<std::string, MappingDocument>;

/// The named document, laid over those it extends. Throws an InputError if it is not a mapping.
Mapping resolveMapping(const MappingDocuments &documents, const std::string &name);

} // namespace kgen::import
