#include "compiler/import/PythonJson.h"

#include "compiler/support/Error.h"

#include "llvm/Support/ConvertUTF.h"

#include <fmt/format.h>

namespace kgen::import {
namespace {

// LLVM's parser recurses without a limit.
constexpr int deepestNesting = 200;
constexpr size_t longestDescription = 60;

std::string toUtf8(llvm::StringRef text) {
  llvm::ArrayRef<char> bytes(text.data(), text.size());
  std::string converted;
  if (llvm::hasUTF16ByteOrderMark(bytes) && llvm::convertUTF16ToUTF8String(bytes, converted))
    return converted;
  text.consume_front("\xEF\xBB\xBF");
  // A name or a path in another encoding is no reason to refuse the numbers.
  return llvm::json::isUTF8(text) ? text.str() : llvm::json::fixUTF8(text);
}

/// The length of the string literal that `text` starts with.
size_t stringLength(llvm::StringRef text) {
  for (size_t at = 1; at < text.size(); at += text[at] == '\\' ? 2 : 1)
    if (text[at] == '"')
      return at + 1;
  return text.size();
}

void dropTrailingComma(std::string &text) {
  if (llvm::StringRef code = llvm::StringRef(text).rtrim(); code.ends_with(','))
    text.erase(code.size() - 1, 1);
}

std::string toStrictJson(llvm::StringRef text, llvm::StringRef fileName) {
  std::string strict;
  int64_t depth = 0;
  while (!text.empty()) {
    if (text.consume_front("Infinity")) {
      strict += "1e999999";
    } else if (text.consume_front("NaN")) {
      strict += "\"NaN\"";
    } else if (text.starts_with("//")) {
      text = text.substr(text.find('\n'));
    } else {
      char first = text.front();
      if (first == ']' || first == '}')
        dropTrailingComma(strict);
      depth += (first == '[' || first == '{') - (first == ']' || first == '}');
      if (depth > deepestNesting)
        throw InputError(fmt::format("{}: brackets are nested more than {} deep", fileName.str(),
                                     deepestNesting));
      size_t length = first == '"' ? stringLength(text) : 1;
      strict += text.take_front(length);
      text = text.drop_front(length);
    }
  }
  return strict;
}

/// From LLVM's "[LINE:COLUMN, byte=N]: Cause".
std::string syntaxError(llvm::StringRef fileName, llvm::StringRef message) {
  auto [place, cause] = message.split("]: ");
  return fmt::format("{}:{}: this is not valid JSON: {}", fileName.str(),
                     place.drop_front().split(':').first.str(), cause.str());
}

} // namespace

llvm::json::Object parseJsonObject(llvm::StringRef text, llvm::StringRef fileName) {
  std::string strict = toStrictJson(toUtf8(text), fileName);
  if (llvm::StringRef(strict).trim().empty())
    throw InputError(fmt::format("{} is empty", fileName.str()));
  llvm::Expected<llvm::json::Value> value = llvm::json::parse(strict);
  if (!value)
    throw InputError(syntaxError(fileName, llvm::toString(value.takeError())));
  if (llvm::json::Object *object = value->getAsObject())
    return std::move(*object);
  throw InputError(
      fmt::format("{} should hold a JSON object, but holds {}", fileName.str(), describe(*value)));
}

std::string describe(const llvm::json::Value &value) {
  if (std::optional<double> number = value.getAsNumber())
    return fmt::format("{}", *number);
  std::string text;
  llvm::raw_string_ostream(text) << value;
  if (text.size() <= longestDescription)
    return text;
  text.resize(longestDescription);
  return (llvm::json::isUTF8(text) ? text : llvm::json::fixUTF8(text)) + "...";
}

} // namespace kgen::import
