// JSON as Python and text editors leave it.
#pragma once

#include "llvm/Support/JSON.h"

namespace kgen::import {

/// Also takes a byte-order mark, UTF-16, `//` comments, a comma that ends a list or an object,
/// `Infinity`, and `NaN`, which becomes the string "NaN".
/// Throws an InputError that starts with `fileName` unless the text is one object.
llvm::json::Object parseJsonObject(llvm::StringRef text, llvm::StringRef fileName);

/// A value as an error message should show it: on one line, and short.
std::string describe(const llvm::json::Value &value);

} // namespace kgen::import
