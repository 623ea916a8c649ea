// Reading the JSON of our own data files into structs, with errors that say where.
#pragma once

#include "compiler/support/Error.h"

#include "llvm/Support/JSON.h"

#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace kgen::import {

using Scalar = std::variant<bool, double, std::string>;

/// As a spec writes it.
std::string spell(const Scalar &value);

// A struct of this namespace joins these by declaring its own `read`.
void read(const llvm::json::Value &value, const std::string &place, bool &result);
void read(const llvm::json::Value &value, const std::string &place, double &result);
void read(const llvm::json::Value &value, const std::string &place, std::string &result);
void read(const llvm::json::Value &value, const std::string &place, Scalar &result);
template <typename T>
void read(const llvm::json::Value &value, const std::string &place,
          std::map<std::string, T> &result);

template <typename T>
void read(const llvm::json::Value &value, const std::string &place, std::optional<T> &result) {
  if (!value.getAsNull())
    read(value, place, result.emplace());
}

template <typename T>
void read(const llvm::json::Value &value, const std::string &place, std::vector<T> &result) {
  const llvm::json::Array *array = value.getAsArray();
  if (!array)
    throw InputError(place + " should be a list");
  for (const llvm::json::Value &element : *array) {
    std::string elementPlace = place + "[" + std::to_string(result.size()) + "]";
    read(element, elementPlace, result.emplace_back());
  }
}

template <typename T>
void read(const llvm::json::Value &value, const std::string &place,
          std::map<std::string, T> &result) {
  const llvm::json::Object *object = value.getAsObject();
  if (!object)
    throw InputError(place + " should be an object");
  for (const auto &[key, element] : *object)
    read(element, place + "." + key.str(), result[key.str()]);
}

/// Reads the fields of one object. It refuses those that nobody asked for, since a misspelt
/// limit or default would otherwise give wrong kernels in silence.
class Fields {
public:
  Fields(const llvm::json::Value &value, std::string place);

  template <typename T>
  Fields &optional(llvm::StringRef key, T &result) {
    if (const llvm::json::Value *value = unread.get(key)) {
      read(*value, place + (place.ends_with(':') ? " " : ".") + key.str(), result);
      unread.erase(key);
    }
    return *this;
  }

  void finish() const;
  [[noreturn]] void fail(std::string_view what) const;

private:
  std::string place;
  llvm::json::Object unread;
};

} // namespace kgen::import
