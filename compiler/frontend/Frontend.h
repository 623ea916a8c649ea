// From a spec's text to kernels in the row dialect.
#pragma once

#include "dialects/row/IR/Row.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"

#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace kgen {

/// A `-D NAME=VALUE`.
struct Define {
  std::string name;
  std::string value;
};

/// Throws a UsageError unless `text` has the form NAME=VALUE.
Define parseDefine(llvm::StringRef text);

enum class KernelChoice : uint8_t {
  All, ///< Without `-k`, every kernel.
  One, ///< Without `-k`, the only kernel, or the one named like the file.
};

struct LoadOptions {
  std::vector<std::string> kernels; ///< `-k`
  KernelChoice choice = KernelChoice::All;
  std::vector<Define> defines;                       ///< `-D`; the last of one name wins.
  std::vector<std::filesystem::path> includeFolders; ///< `-I`
  std::filesystem::path installedSpecs;              ///< Searched last. May be empty.
  /// A `-k` or `-D` that matches nothing is an error, unless this is set. A command that takes
  /// several specs sets it, and checks `kernels()` and `Spec::usedDefines` over them all.
  bool allowUnmatched = false;
  /// Keeps every named value, marked for the interpreter. Such a kernel is not for compiling.
  bool marksValues = false;
};

struct SourceFile {
  std::filesystem::path path; ///< As it was opened, and as locations spell it.
  /// Without a byte-order mark, with LF line ends and a last newline: hash this.
  std::string text;
};

struct Spec {
  /// The chosen kernels, verified, in the file's order. An op inside a `def` has a CallSiteLoc.
  mlir::OwningOpRef<mlir::ModuleOp> module;
  std::vector<SourceFile> files;        ///< The spec, then each import once.
  std::vector<std::string> kernelNames; ///< All that the file holds, chosen or not.
  std::vector<std::string> usedDefines; ///< The `-D` names that a chosen kernel has.
  std::vector<std::string> warnings;    ///< Ready to print, each without a last newline.

  LoadOptions options;

  /// A kernel with lists or ranges comes once for each of its cases.
  std::vector<row::KernelOp> kernels() const;
  /// One of those cases alone, with these values for its ranges.
  Spec fix(row::KernelOp kernel, const std::map<std::string, int64_t> &sizes) const;

  /// `file:line:col: SEVERITY: text`, the source line, a caret and the calls that led there.
  /// It has no last newline.
  std::string render(mlir::Location location, llvm::StringRef severity, llvm::StringRef text) const;
};

/// Throws a SpecError for a wrong spec, and an InputError for an unreadable file or a wrong `-k`
/// or `-D`. Loads the row dialect into `context`.
Spec loadSpec(mlir::MLIRContext &context, const std::filesystem::path &path,
              const LoadOptions &options = {});

/// The same, as if the file at `path` held `text`.
Spec loadSpecText(mlir::MLIRContext &context, llvm::StringRef text,
                  const std::filesystem::path &path = "spec.kgen", const LoadOptions &options = {});

} // namespace kgen
