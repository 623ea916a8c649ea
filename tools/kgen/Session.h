// The specs that a command was given, loaded, and how it was asked to compile them.
#pragma once

#include "compiler/Compile.h"
#include "compiler/frontend/Frontend.h"
#include "tools/kgen/Options.h"

namespace kgen {

class Session {
public:
  /// Prints the specs' warnings. A `-k` or `-D` that matches in none of them is an InputError.
  Session(const SpecOptions &options, ScheduleOptions scheduling,
          KernelChoice choice = KernelChoice::All);

  const std::vector<Spec> &specs() const { return loaded; }
  /// Each case of each kernel.
  std::vector<row::KernelOp> kernels() const;
  /// Each case at its usual sizes, but for the cases that a call with these values would not take.
  /// Throws an InputError if the values fit no case of some kernel, or name no range.
  std::vector<Instance> usualInstances(const RangeValues &given) const;

  /// What `--variant` names, or nothing. `compile` may give others, which that one needs.
  const std::string &forcedVariant() const { return scheduling.variant; }
  bool wants(const Variant &variant) const {
    return forcedVariant().empty() || variant.name == forcedVariant();
  }

  /// Applies the schedule options. Throws an InputError for a name or a file that does not fit.
  CompileOptions compileOptions(row::KernelOp kernel, const std::vector<Target> &targets) const;
  /// `kgen::compile`, with an error if `--variant` left a target without code.
  CompiledKernel compile(row::KernelOp kernel, const CompileOptions &options) const;
  CompiledKernel compile(row::KernelOp kernel, Target target) const {
    return compile(kernel, compileOptions(kernel, {target}));
  }

  /// Throws an InputError if `output` is a spec or one of this command's tuning files.
  void refuseToReplaceSource(const std::filesystem::path &output) const;

private:
  mlir::MLIRContext context{mlir::MLIRContext::Threading::DISABLED};
  std::vector<Spec> loaded;
  ScheduleOptions scheduling;
};

/// What `options` means to the front end.
LoadOptions loadOptions(const SpecOptions &options);

/// SHA-256, in hex.
std::string digest(llvm::StringRef bytes);
/// Of the spec and its imports, whatever their paths and line ends.
std::string specHash(const Spec &spec);
/// "inkling_gate(E=256, K=6)"
std::string signatureOf(row::KernelOp kernel);
/// "rmsnorm(H=1..16384) at H=4097"
std::string signatureOf(const Instance &instance);

/// Throws an InputError if writing `output` would destroy a spec or one of `inputs`.
void refuseToReplaceInput(const std::filesystem::path &output,
                          llvm::ArrayRef<std::filesystem::path> inputs);

} // namespace kgen
