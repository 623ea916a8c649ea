#include "tools/kgen/GoldenFile.h"

#include "compiler/support/Error.h"

#include "llvm/ADT/StringExtras.h"

#include <fmt/format.h>

namespace kgen {
namespace {

constexpr const char *formatVersion = "1";
/// Marks an `inout` as it is after the call. No declared name has a dot.
constexpr const char *afterSuffix = ".out";

} // namespace

std::string goldenFileBytes(const GoldenOrigin &origin, const KernelInputs &inputs,
                            const TensorMap &outputs) {
  TensorMap tensors = inputs.tensors;
  for (const auto &[name, tensor] : outputs)
    tensors.emplace(inputs.tensors.contains(name) ? name + afterSuffix : name, tensor);
  std::string bytes;
  llvm::raw_string_ostream stream(bytes);
  writeSafetensors(stream, tensors,
                   {{"kgen.golden", formatVersion},
                    {"kgen.version", KGEN_VERSION},
                    {"kgen.kernel", origin.kernel},
                    {"kgen.defines", llvm::join(origin.defines, ";")},
                    {"kgen.target", origin.target},
                    {"kgen.variant", origin.variant},
                    {"kgen.spec_hash", origin.specHash}});
  return bytes;
}

GoldenOrigin originOf(const TensorFile &file) {
  auto field = [&](std::string_view key) {
    auto found = file.metadata.find(key);
    return found == file.metadata.end() ? std::string() : found->second;
  };
  if (std::string version = field("kgen.golden"); !version.empty() && version != formatVersion)
    throw InputError(fmt::format("'{}' has version {} of the golden format, and this kgen reads "
                                 "version {}. Use the kgen that recorded it, or a newer one",
                                 file.name, version, formatVersion));
  GoldenOrigin origin{field("kgen.kernel"),
                      {},
                      field("kgen.target"),
                      field("kgen.variant"),
                      field("kgen.spec_hash")};
  std::string defines = field("kgen.defines");
  for (llvm::StringRef define : llvm::split(defines, ';')) {
    if (define.empty())
      continue;
    if (!define.contains('='))
      throw InputError(fmt::format("'{}': kgen.defines holds '{}', which is not NAME=VALUE",
                                   file.name, define.str()));
    origin.defines.push_back(define.str());
  }
  return origin;
}

TensorMap expectedOutputs(row::KernelOp kernel, const TensorFile &file) {
  TensorMap expected;
  std::vector<std::string> sought;
  for (row::TensorAttr declared : kernel.getDeclarations()) {
    if (!declared.isWritten())
      continue;
    std::string name = declared.getName().str();
    sought.push_back(declared.getRole() == row::Role::InOut ? name + afterSuffix : name);
    if (auto found = file.tensors.find(sought.back()); found != file.tensors.end())
      expected.emplace(name, found->second);
  }
  if (expected.empty())
    throw InputError(fmt::format("'{}' holds none of the outputs of {}: {}", file.name,
                                 kernel.getKernelName().str(), fmt::join(sought, ", ")));
  return expected;
}

} // namespace kgen
