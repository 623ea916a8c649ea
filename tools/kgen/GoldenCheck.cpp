// kgen golden check: reruns stored inputs, and compares the outputs with the stored ones.
#include "compiler/support/Error.h"
#include "tools/judge/Judge.h"
#include "tools/kgen/Commands.h"
#include "tools/kgen/GoldenFile.h"
#include "tools/kgen/Report.h"
#include "tools/kgen/Runner.h"

#include <fmt/format.h>

namespace kgen {
namespace fs = std::filesystem;
namespace {

struct CheckOptions {
  std::vector<std::string> paths;
  SpecOptions specs;
  ScheduleOptions scheduling;
  MachineOptions machine;
  std::vector<std::string> targets = {"cpu"};
  std::string junit;
  bool exact = false;
};

std::vector<fs::path> goldenFilesIn(const fs::path &folder) {
  std::vector<fs::path> files;
  for (const fs::directory_entry &entry : fs::directory_iterator(folder))
    if (entry.path().extension() == ".safetensors" &&
        !entry.path().filename().string().starts_with('.'))
      files.push_back(entry.path());
  if (files.empty())
    throw InputError(fmt::format("there is no .safetensors file in '{}'", folder.string()));
  llvm::sort(files);
  return files;
}

/// Which spec holds each kernel, and which of the `-D` names each kernel has.
class Catalogue {
public:
  explicit Catalogue(const SpecOptions &options) : chosen(options.kernels) {
    Session session(options, {});
    for (const Spec &spec : session.specs()) {
      llvm::append_range(known, spec.kernelNames);
      for (row::KernelOp kernel : entryPointsOf(spec)) {
        Entry entry{spec.files.front().path, {}};
        for (const Define &define : loadOptions(options).defines)
          if (kernel.getParameters().contains(define.name))
            entry.defines.push_back(define.name + "=" + define.value);
        std::string name = kernel.getKernelName().str();
        if (!entries.emplace(name, entry).second)
          throw InputError(fmt::format("two specs have a kernel {}: check them apart", name));
      }
    }
  }

  /// How to load the kernel that a file is for. Nothing if `-k` leaves that kernel out.
  std::optional<SpecOptions> select(const fs::path &file, const GoldenOrigin &origin) const {
    std::string name = origin.kernel.empty() ? file.stem().string() : origin.kernel;
    bool named = llvm::is_contained(known, name);
    if (named && !entries.contains(name))
      return std::nullopt;
    if (!named && entries.size() == 1 && (origin.kernel.empty() || !chosen.empty()))
      name = entries.begin()->first;
    else if (!named && origin.kernel.empty())
      name = entries.begin()->second.spec.stem();
    auto found = entries.find(name);
    if (found == entries.end())
      throw InputError(fmt::format("it is for none of the kernels {}. Choose one with -k",
                                   fmt::join(known, ", ")));
    SpecOptions selection{{found->second.spec}, {name}, origin.defines, {}};
    llvm::append_range(selection.defines, found->second.defines);
    return selection;
  }

private:
  struct Entry {
    fs::path spec;
    std::vector<std::string> defines;
  };

  std::vector<std::string> chosen;
  std::vector<std::string> known;
  std::map<std::string, Entry> entries;
};

bool sameNamesAndTypes(const TensorMap &a, const TensorMap &b) {
  return std::ranges::equal(a, b, [](const auto &x, const auto &y) {
    return x.first == y.first && x.second.type() == y.second.type();
  });
}

Verdict compare(row::KernelOp kernel, const KernelInputs &inputs, const TensorMap &outputs,
                const TensorMap &expected, const std::string &target, bool exact) {
  if (exact)
    return compareBits(outputs, expected);
  // On the interpreter, it is the file that is in doubt, its picks at near ties included.
  if (target == interpreterName && sameNamesAndTypes(outputs, expected))
    return judge(kernel, inputs, expected);
  return judgeAgainst(kernel, inputs, outputs, expected);
}

std::string describe(const Verdict &verdict, const TensorMap &outputs, const TensorMap &expected) {
  constexpr size_t shownTies = 20;
  std::vector<std::string> notes;
  if (!verdict.passed())
    notes.push_back(verdict.report());
  if (!verdict.nearTies.empty())
    notes.push_back(
        fmt::format("{} near ties that f32 cannot decide, at tokens {}{}", verdict.nearTies.size(),
                    fmt::join(llvm::ArrayRef(verdict.nearTies).take_front(shownTies), ", "),
                    verdict.nearTies.size() > shownTies ? ", ..." : ""));
  if (verdict.passed() && !verdict.beyondF32.empty())
    notes.push_back(
        fmt::format("{} tokens are beyond f32's range or precision", verdict.beyondF32.size()));
  if (!verdict.racing.empty())
    notes.push_back(
        fmt::format("{} tokens read what another token writes, so they were not checked",
                    verdict.racing.size()));
  for (const std::string &name : llvm::make_first_range(outputs))
    if (!expected.contains(name))
      notes.push_back(fmt::format("{} is not in the file, so it was not checked", name));
  return llvm::join(notes, "\n");
}

void checkFile(const fs::path &path, const Catalogue &catalogue, const CheckOptions &options,
               Report &report) {
  TensorFile file = readSafetensors(path);
  GoldenOrigin origin = originOf(file);
  std::optional<SpecOptions> selection = catalogue.select(path, origin);
  if (!selection)
    return;
  selection->includeFolders = options.specs.includeFolders;
  Session session(*selection, options.scheduling);
  Instance instance = instanceFor(session.specs().front(), session.kernels().front(), file, true);
  row::KernelOp kernel = instance.fixed;
  KernelInputs inputs = instance.bind(file, {.tokens = {}, .convertExactly = true});
  TensorMap expected = expectedOutputs(kernel, file);
  for (const std::string &target : options.targets) {
    Runner runner(session, instance, target, options.machine);
    TensorMap outputs = runner.run(inputs);
    Verdict verdict = compare(kernel, inputs, outputs, expected, target, options.exact);
    std::string details = describe(verdict, outputs, expected);
    if (!verdict.passed() && !origin.specHash.empty() &&
        origin.specHash != specHash(session.specs().front()))
      details += "\nThe spec has changed since this file was recorded.";
    if (!verdict.passed() && options.exact &&
        (origin.target != target || origin.variant != runner.variant()))
      details += "\nBits are the same only on the target and variant that recorded the file.";
    bool simulated =
        options.machine.simulator != Simulator::None && targetNamed(target) == Target::Xpu;
    report.add(verdict.passed() ? Outcome::Passed : Outcome::Failed, path,
               target + (simulated ? " (simulated)" : ""), details);
  }
}

void check(const CheckOptions &options) {
  SpecOptions specs = options.specs;
  std::vector<fs::path> files;
  for (const std::string &path : options.paths) {
    if (fs::is_directory(path))
      llvm::append_range(files, goldenFilesIn(path));
    else if (path.ends_with(".kgen"))
      specs.paths.push_back(path);
    else
      files.emplace_back(path);
  }
  if (specs.paths.empty() || files.empty())
    throw UsageError("give a .kgen spec, and a golden file or a folder of them");

  refuseToReplaceInput(options.junit, files);
  Catalogue catalogue(specs);
  Report report("kgen golden check");
  for (const fs::path &path : files) {
    try {
      checkFile(path, catalogue, options, report);
    } catch (const InputError &error) {
      report.add(Outcome::Failed, path, llvm::join(options.targets, ","), error.what());
    }
  }
  if (report.empty())
    throw InputError(fmt::format("no file is for {}", fmt::join(specs.kernels, ", ")));
  report.finish(options.junit);
}

} // namespace

void addGoldenCheckCommand(Command golden) {
  Command command = golden.subcommand("check", "Rerun golden files, and compare the outputs");
  CheckOptions &options = command.runs(check);
  command.option("PATH", "", options.paths, "Specs, then golden files or folders of them")
      .required();
  command
      .option("-t,--target", "TARGETS", options.targets,
              "Of xpu, cpu (the default), cuda, ref, and f64: the interpreter")
      .commaSeparated()
      .oneOf(targetAndInterpreterNames());
  options.specs.declareSelection(command);
  command.flag("--exact", options.exact, "Compare bit for bit, not within tolerance");
  command.option("--junit", "FILE", options.junit, "Also write a JUnit XML report");
  options.machine.declare(command);
  options.scheduling.declare(command);
  command.example("kgen golden check gate.kgen tests/golden -t cpu,cuda --junit report.xml");
}

} // namespace kgen
