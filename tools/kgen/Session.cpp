#include "tools/kgen/Session.h"

#include "compiler/support/Error.h"
#include "compiler/support/Files.h"
#include "tools/execute/Family.h"
#include "tools/kgen/Tuning.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/SHA256.h"

#include <fmt/format.h>

namespace kgen {
namespace {

void checkMatched(const std::vector<Spec> &specs, const LoadOptions &options) {
  std::set<std::string> kernels;
  std::set<std::string> parameters;
  for (const Spec &spec : specs) {
    kernels.insert(spec.kernelNames.begin(), spec.kernelNames.end());
    parameters.insert(spec.usedDefines.begin(), spec.usedDefines.end());
  }
  for (const std::string &kernel : options.kernels)
    if (!kernels.contains(kernel))
      throw InputError(fmt::format("-k {}: no spec has that kernel. They have {}", kernel,
                                   fmt::join(kernels, ", ")));
  for (const Define &define : options.defines)
    if (!parameters.contains(define.name))
      throw InputError(fmt::format("-D {}: no kernel has that parameter", define.name));
}

} // namespace

LoadOptions loadOptions(const SpecOptions &options) {
  LoadOptions result;
  result.kernels = options.kernels;
  for (const std::string &define : options.defines)
    result.defines.push_back(parseDefine(define));
  result.includeFolders.assign(options.includeFolders.begin(), options.includeFolders.end());
  result.installedSpecs = installedSpecs();
  result.marksValues = options.marksValues;
  return result;
}

Session::Session(const SpecOptions &options, ScheduleOptions scheduling, KernelChoice choice)
    : scheduling(std::move(scheduling)) {
  if (choice == KernelChoice::One && (options.paths.size() > 1 || options.kernels.size() > 1))
    throw UsageError("this takes one spec and one kernel");
  if (!this->scheduling.schedule.empty() && !this->scheduling.tuningFiles.empty())
    throw UsageError("--schedule and --tuning both choose schedules: give only one");
  loadDialects(context);
  LoadOptions load = loadOptions(options);
  load.choice = choice;
  load.allowUnmatched = options.paths.size() > 1;
  for (const std::string &path : options.paths) {
    loaded.push_back(loadSpec(context, path, load));
    for (const std::string &warning : loaded.back().warnings)
      fmt::print(stderr, "{}\n", warning);
  }
  checkMatched(loaded, load);
  if (kernels().empty())
    throw InputError(fmt::format("there is no kernel in {}", fmt::join(options.paths, ", ")));
}

std::vector<row::KernelOp> Session::kernels() const {
  std::vector<row::KernelOp> all;
  for (const Spec &spec : loaded)
    llvm::append_range(all, spec.kernels());
  return all;
}

std::vector<Instance> Session::usualInstances(const RangeValues &given) const {
  std::vector<Instance> instances;
  std::set<std::string> known;
  for (const Spec &spec : loaded) {
    for (row::KernelOp kernel : entryPointsOf(spec)) {
      Family family(spec, kernel);
      size_t before = instances.size();
      for (row::KernelOp each : family.cases)
        if (std::optional<Instance> instance = usualInstance(spec, each, given))
          instances.push_back(std::move(*instance));
      std::vector<std::string> built;
      for (const kgen_parameter &parameter : family.parameters()) {
        built.push_back(fmt::format("{} = {}", parameter.name, parameter.built));
        if (parameter.kind == KGEN_PARAMETER_INTEGER)
          known.insert(parameter.name);
      }
      if (instances.size() == before)
        throw InputError(
            fmt::format("{} passes its requirements at no sizes that {}. It is built for {}",
                        kernel.getKernelName().str(),
                        given.empty() ? "were tried, so give some with --size" : "--size allows",
                        fmt::join(built, ", ")));
    }
  }
  for (const std::string &name : llvm::make_first_range(given))
    if (!known.contains(name))
      throw InputError(fmt::format(
          "--size {}: no kernel has a range of that name. To fix a parameter, use -D", name));
  return instances;
}

CompileOptions Session::compileOptions(row::KernelOp kernel,
                                       const std::vector<Target> &targets) const {
  CompileOptions options;
  options.targets = targets;
  options.narrowLimit = scheduling.narrowLimit;
  if (!scheduling.variant.empty())
    options.variants = {scheduling.variant};
  for (const std::string &file : scheduling.tuningFiles)
    applyTuning(file, kernels(), kernel, options);
  if (!scheduling.schedule.empty())
    for (Target target : targets)
      options.schedules[target] = {{scheduling.schedule}};
  return options;
}

CompiledKernel Session::compile(row::KernelOp kernel, const CompileOptions &options) const {
  CompiledKernel compiled = kgen::compile(kernel, options);
  for (Target target : options.targets)
    if (llvm::none_of(compiled.variants,
                      [&](const Variant &v) { return v.target == target && wants(v); }))
      throw InputError(fmt::format("--variant {}: {} has no such variant on {}. See 'kgen explain'",
                                   scheduling.variant, compiled.name, nameOf(target)));
  return compiled;
}

void refuseToReplaceInput(const std::filesystem::path &output,
                          llvm::ArrayRef<std::filesystem::path> inputs) {
  std::error_code missing;
  auto isOutput = [&](const std::filesystem::path &input) {
    return is_regular_file(input, missing) && equivalent(input, output, missing);
  };
  // `--junit a.kgen b.kgen` takes a spec for the option's value, so it is never loaded.
  bool isSpec = output.extension() == ".kgen" && exists(output, missing);
  if (isSpec || llvm::any_of(inputs, isOutput))
    throw InputError(fmt::format("'{}' is {}, and kgen will not replace it with its output",
                                 output.string(), isSpec ? "a spec" : "an input of this command"));
}

void Session::refuseToReplaceSource(const std::filesystem::path &output) const {
  std::vector<std::filesystem::path> sources(scheduling.tuningFiles.begin(),
                                             scheduling.tuningFiles.end());
  for (const Spec &spec : loaded)
    for (const auto &file : spec.files)
      sources.emplace_back(file.path);
  refuseToReplaceInput(output, sources);
}

std::string digest(llvm::StringRef bytes) {
  return llvm::toHex(llvm::SHA256::hash(llvm::arrayRefFromStringRef(bytes)), true);
}

std::string specHash(const Spec &spec) {
  std::string texts;
  for (const SourceFile &file : spec.files)
    texts += file.text;
  return digest(texts);
}

std::string signatureOf(const Instance &instance) {
  return signatureOf(instance.built) +
         (instance.values.empty() ? "" : " at " + instance.describeValues());
}

std::string signatureOf(row::KernelOp kernel) {
  std::vector<std::string> parameters;
  for (mlir::NamedAttribute parameter : kernel.getParameters())
    parameters.push_back(parameter.getName().str() + "=" +
                         llvm::cast<mlir::StringAttr>(parameter.getValue()).str());
  return fmt::format("{}({})", kernel.getKernelName().str(), fmt::join(parameters, ", "));
}

} // namespace kgen
