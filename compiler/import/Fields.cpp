#include "compiler/import/Fields.h"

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

template <typename T>
static T expected(std::optional<T> value, const std::string &place, std::string_view what) {
  if (!value)
    throw InputError(fmt::format("{} should be {}", place, what));
  return *value;
}

void read(const json::Value &value, const std::string &place, bool &result) {
  result = expected(value.getAsBoolean(), place, "true or false");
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

Fields::Fields(const json::Value &value, std::string place) : place(std::move(place)) {
  if (!value.getAsObject())
    fail("should be an object");
  unread = *value.getAsObject();
}

void Fields::finish() const {
  if (!unread.empty())
    fail(fmt::format("has the unknown field '{}'", unread.begin()->first.str()));
}

void Fields::fail(std::string_view what) const {
  throw InputError(fmt::format("{} {}", place, what));
}

} // namespace kgen::import
