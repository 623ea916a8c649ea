// kgen build: specs to the folder that an engine vendors.
#include "compiler/emit/Emit.h"
#include "compiler/support/Error.h"
#include "compiler/support/Files.h"
#include "tools/kgen/Commands.h"
#include "tools/kgen/Folder.h"
#include "tools/kgen/PassWatch.h"
#include "tools/kgen/Session.h"
#include "tools/kgen/Tuning.h"
#include "tools/kgen/VendorTools.h"

#include <fmt/format.h>

namespace kgen {
namespace fs = std::filesystem;
namespace {

struct BuildOptions {
  SpecOptions specs;
  ScheduleOptions scheduling;
  PassWatchOptions watching;
  std::vector<std::string> targets;
  std::string folder;
  std::string prefix;
  std::string depfile;
  std::string stage;
  std::string cpu;
  std::vector<std::string> nativeDevices;
  bool check = false;
  bool torch = false;
  bool inlinesCode = false;
};

void checkUsage(const BuildOptions &options) {
  std::vector<Target> targets = targetsNamed(options.targets);
  if (options.folder.empty() && options.stage.empty())
    throw UsageError("name the output folder with -o DIR");
  if (options.check && !options.stage.empty())
    throw UsageError("--emit only prints, so it leaves --check nothing to compare");
  if (!options.nativeDevices.empty() && !llvm::is_contained(targets, Target::Xpu))
    throw UsageError("--native is for xpu: add that to -t");
  for (const std::string &file : options.scheduling.tuningFiles)
    if (Target tuned = tunedTarget(file); !llvm::is_contained(targets, tuned))
      throw InputError(fmt::format("'{}' is for {}, which -t does not name", file, nameOf(tuned)));
}

CompileOptions compileOptions(const Session &session, row::KernelOp kernel,
                              const BuildOptions &options) {
  CompileOptions result = session.compileOptions(kernel, targetsNamed(options.targets));
  result.instrument = watchPasses(options.watching);
  result.symbol = kernelSymbol(options.prefix, kernel.getKernelName());
  result.cpu = options.cpu == "aarch64" ? CpuArchitecture::AArch64 : CpuArchitecture::X86_64;
  return result;
}

/// The options that shape a spec's output, in one spelling and order, and free of folders.
std::vector<std::string> stampedOptions(const Spec &spec, const BuildOptions &options) {
  std::vector<std::string> words;
  auto add = [&](const char *name, const std::string &value) {
    if (!value.empty())
      words.insert(words.end(), {name, value});
  };
  auto targetName = [](Target target) { return nameOf(target); };
  add("-t", llvm::join(llvm::map_to_vector(targetsNamed(options.targets), targetName), ","));
  if (entryPointsOf(spec).size() != spec.kernelNames.size())
    for (row::KernelOp kernel : entryPointsOf(spec))
      add("-k", kernel.getKernelName().str());
  std::map<std::string, std::string> defines;
  for (const Define &define : loadOptions(options.specs).defines)
    if (llvm::is_contained(spec.usedDefines, define.name))
      defines[define.name] = define.value;
  for (const auto &[name, value] : defines)
    add("-D", name + "=" + value);
  add("--name", options.prefix);
  add("--cpu", options.cpu == "aarch64" ? options.cpu : "");
  add("--native", llvm::join(options.nativeDevices, ","));
  for (const std::string &file : options.scheduling.tuningFiles)
    add("--tuning", fs::path(file).filename());
  add("--schedule", options.scheduling.schedule);
  add("--variant", options.scheduling.variant);
  if (options.scheduling.narrowLimit)
    add("--narrow-limit", std::to_string(*options.scheduling.narrowLimit));
  if (options.torch)
    words.emplace_back("--torch");
  if (options.inlinesCode)
    words.emplace_back("--inline-code");
  return words;
}

/// A variant with extensions may be beyond this GPU or this ocloc. The portable one must compile.
void addNative(Library &library, const CompiledKernel &compiled, const Variant &variant,
               const std::string &device) {
  try {
    library.natives.push_back(
        {fileStemOf(compiled), variant.name, device, compileNative(variant, device)});
  } catch (const InputError &error) {
    if (variant.requirement == 0)
      throw;
    fmt::print(stderr, "kgen: warning: the {} variant of {} has no native code for {}: {}\n",
               variant.name, compiled.name, device, error.what());
  }
}

Library buildLibrary(const Session &session, const Spec &spec, const BuildOptions &options) {
  const fs::path &path = spec.files.front().path;
  Library library;
  library.name = libraryName(options.prefix, path.string());
  library.specFile = path.filename();
  library.specHash = specHash(spec);
  library.torch = options.torch;
  library.inlinesCode = options.inlinesCode;
  library.options = stampedOptions(spec, options);
  llvm::DenseSet<mlir::Location> remarked;
  for (row::KernelOp kernel : spec.kernels()) {
    CompiledKernel compiled = session.compile(kernel, compileOptions(session, kernel, options));
    if (!compiled.member || compiled.member->number == 0)
      remarked.clear();
    for (const Remark &remark : compiled.remarks)
      if (remarked.insert(remark.location).second)
        fmt::print(stderr, "{}\n", spec.render(remark.location, "remark", remark.text));
    for (const Variant &variant : compiled.variants)
      if (variant.target == Target::Xpu && findVendorTool("ocloc"))
        for (const std::string &device : options.nativeDevices)
          addNative(library, compiled, variant, device);
    library.kernels.push_back(std::move(compiled));
  }
  return library;
}

void checkFolder(const fs::path &folder, llvm::ArrayRef<OutputFile> files,
                 llvm::ArrayRef<fs::path> unwanted) {
  std::string stale;
  for (const OutputFile &file : files) {
    fs::path path = folder / file.path;
    if (!fileHolds(path, {file.bytes}))
      stale += fmt::format("\n  {} {}", path.string(), fs::exists(path) ? "differs" : "is missing");
  }
  for (const fs::path &path : unwanted)
    stale += fmt::format("\n  {} is no longer made", path.string());
  if (!stale.empty())
    throw InputError(fmt::format("'{}' is stale. To update it, run this without --check{}",
                                 folder.string(), stale));
}

std::string escapedForMake(const fs::path &path) {
  std::string text;
  for (char c : fs::absolute(path).string()) {
    if (c == ' ' || c == '#')
      text += '\\';
    else if (c == '$')
      text += '$';
    text += c;
  }
  return text;
}

/// A Make rule: the headers depend on every file that was read.
std::string depfileText(const Session &session, llvm::ArrayRef<Library> libraries,
                        const BuildOptions &options) {
  std::vector<std::string> headers;
  for (const Library &library : libraries)
    headers.push_back(escapedForMake(fs::path(options.folder) / (library.name + ".h")));
  std::set<std::string> inputs;
  for (const Spec &spec : session.specs())
    for (const SourceFile &file : spec.files)
      inputs.insert(escapedForMake(file.path));
  for (const std::string &file : options.scheduling.tuningFiles)
    inputs.insert(escapedForMake(file));
  return fmt::format("{}: \\\n  {}\n", fmt::join(headers, " "), fmt::join(inputs, " \\\n  "));
}

void checkDepfile(const Session &session, llvm::ArrayRef<OutputFile> files,
                  const BuildOptions &options) {
  fs::path path = options.depfile;
  session.refuseToReplaceSource(path);
  if (fs::is_other(path))
    return;
  for (const OutputFile &file : files)
    if (fs::weakly_canonical(fs::absolute(path)) ==
        fs::weakly_canonical(fs::absolute(options.folder) / file.path))
      throw InputError(fmt::format("--depfile '{}' is a file of the folder", path.string()));
  if (!fs::is_regular_file(path) || path.extension() == ".d")
    return;
  std::string text = readFile(path);
  if (!text.empty() && !llvm::StringRef(text).split('\n').first.rtrim().ends_with(".h: \\"))
    throw InputError(fmt::format(
        "--depfile '{}' holds something else, and kgen will not replace it", path.string()));
}

void build(const BuildOptions &options) {
  checkUsage(options);
  Session session(options.specs, options.scheduling);
  if (!options.stage.empty()) {
    auto optionsOf = [&](row::KernelOp kernel) { return compileOptions(session, kernel, options); };
    fmt::print("{}", printStage(session.kernels(), optionsOf, options.stage));
    return;
  }

  if (!options.nativeDevices.empty() && !findVendorTool("ocloc"))
    fmt::print(stderr, "kgen: warning: ocloc was not found, so only SPIR-V is embedded. Put it on "
                       "PATH, or set KGEN_OCLOC\n");
  std::vector<Library> libraries;
  for (const Spec &spec : session.specs())
    if (!spec.kernels().empty())
      libraries.push_back(buildLibrary(session, spec, options));
  std::vector<OutputFile> files = emitFolder(libraries);
  fs::path folder = options.folder;
  if (options.check)
    return checkFolder(folder, files, surveyFolder(folder, libraries, files));

  FileTransaction transaction;
  transaction.lock(folder);
  for (const fs::path &path : surveyFolder(folder, libraries, files))
    transaction.remove(path);
  if (!options.depfile.empty())
    checkDepfile(session, files, options);
  for (const OutputFile &file : files)
    transaction.add(folder / file.path, {file.bytes});
  if (!options.depfile.empty())
    transaction.add(options.depfile, {depfileText(session, libraries, options)});
  transaction.commit();
}

} // namespace

void addBuildCommand(Command kgen) {
  Command command = kgen.subcommand("build", "Compile specs into a folder to vendor");
  BuildOptions &options = command.runs(build);
  command.option("-t,--target", "TARGETS", options.targets, "Of xpu, cpu, cuda, ref (default: all)")
      .commaSeparated()
      .oneOf(targetNames());
  command.option("-o,--output", "DIR", options.folder, "The folder to write");
  options.specs.declare(command);
  command.option("--name", "PREFIX", options.prefix, "Start each file and symbol with PREFIX_");
  command.option("--depfile", "FILE", options.depfile, "Also write a Make rule of the files read");
  command.flag("--check", options.check, "Write nothing, and fail if the folder is stale");
  command.flag("--torch", options.torch, "Add a source file that registers PyTorch ops");
  command.flag("--inline-code", options.inlinesCode,
               "Copy the GPU code into the sources, for builds that see only those");
  command.option("--emit", "STAGE", options.stage, "Only print the IR: row, plan, lane or llvm")
      .oneOf({"row", "plan", "lane", "llvm"});
  command.option("--cpu", "ARCH", options.cpu, "x86-64 (the default) or aarch64")
      .oneOf({"x86-64", "x86_64", "aarch64"});
  command
      .option("--native", "DEVICES", options.nativeDevices,
              "Also embed xpu binaries, such as for bmg (needs ocloc)")
      .commaSeparated();
  options.scheduling.declare(command);
  options.watching.declare(command);
  command.example("kgen build gate.kgen -t xpu,cpu -D E=128 -o third_party/kernels");
}

} // namespace kgen
