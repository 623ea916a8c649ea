// Shorthands for tests that load specs and make tensors.
#pragma once

#include "compiler/frontend/Frontend.h"
#include "compiler/support/Error.h"
#include "compiler/tensors/HostTensor.h"

#include "llvm/Support/FileSystem.h"

#include <doctest/doctest.h>
#include <fmt/format.h>

namespace kgen::testing {

inline mlir::MLIRContext &context() {
  static mlir::MLIRContext shared(mlir::MLIRContext::Threading::DISABLED);
  return shared;
}

inline Spec load(const std::string &text, const LoadOptions &options = {}) {
  return loadSpecText(context(), text, "spec.kgen", options);
}

/// The text of the InputError that `action` throws, or "" if it throws none.
inline std::string errorOf(llvm::function_ref<void()> action) {
  try {
    action();
  } catch (const InputError &error) {
    return error.what();
  }
  return {};
}

inline std::string errorIn(const std::string &text, const LoadOptions &options = {}) {
  return errorOf([&] { load(text, options); });
}

inline void checkMentions(const std::string &text, const std::string &part) {
  CHECK_MESSAGE(text.find(part) != std::string::npos,
                ("no '" + part + "' in: " + text.substr(0, 600)));
}

inline HostTensor tensorOf(ElementType type, std::vector<int64_t> shape,
                           const std::vector<double> &values) {
  HostTensor tensor(type, std::move(shape));
  REQUIRE(tensor.size() == std::ssize(values));
  encode(type, values, tensor.data());
  return tensor;
}

inline std::vector<double> valuesOf(const HostTensor &tensor) {
  std::vector<double> values(tensor.size());
  decode(tensor.type(), tensor.data(), values);
  return values;
}

struct TemporaryFolder {
  TemporaryFolder() {
    llvm::SmallString<128> name;
    REQUIRE(!llvm::sys::fs::createUniqueDirectory("kgen test", name));
    path = name.str().str();
  }
  TemporaryFolder(const TemporaryFolder &) = delete;
  ~TemporaryFolder() { std::filesystem::remove_all(path); }

  std::filesystem::path path;
};

} // namespace kgen::testing
