// kgen report: tests and times the shipped kernels, into one file that its owner can pass on.
#include "compiler/support/Error.h"
#include "compiler/support/Files.h"
#include "compiler/support/Workbench.h"
#include "tools/kgen/Commands.h"
#include "tools/kgen/Json.h"
#include "tools/kgen/Options.h"
#include "tools/kgen/Session.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"

#include <fmt/format.h>
#include <unistd.h>

namespace kgen {
namespace {

namespace json = llvm::json;

struct ReportOptions {
  std::vector<std::string> specs;
  std::string target = "xpu";
  std::string output;
  Simulator simulator = Simulator::None;
};

std::vector<std::string> shippedSpecs() {
  std::vector<std::string> paths;
  for (const auto &file : std::filesystem::directory_iterator(installedSpecs()))
    if (file.path().extension() == ".kgen")
      paths.push_back(file.path());
  std::ranges::sort(paths);
  return paths;
}

/// A terminal has one line, which is redrawn. A log gets a line for each step.
void showProgress(size_t done, size_t all, std::string_view step) {
  constexpr size_t width = 24;
  bool redraws = isatty(STDERR_FILENO);
  fmt::print(stderr, "{}[{:<{}}] {}/{} {}{}", redraws ? "\r\033[K" : "",
             std::string(width * done / all, '#'), width, done, all, step,
             redraws && done < all ? "" : "\n");
}

/// Each step is a process of its own, so a driver that crashes costs only that step.
class Reporter {
public:
  explicit Reporter(const ReportOptions &options) : options(options) {}

  json::Object test(const std::string &spec) {
    Workbench::Result result = run("test", spec, {});
    failures += !result.succeeded;
    return json::Object{{"passed", result.succeeded}, {"output", result.output}};
  }

  json::Object time(const std::string &spec) {
    // A simulator would take hours over many tokens.
    bool isSimulated = options.simulator != Simulator::None;
    Workbench::Result result =
        run("bench", spec, {"--json", isSimulated ? "--tokens=1,64" : "--tokens=1,8,64,512,4096"});
    // Any remarks come before the list.
    if (auto calls = llvm::expectedToOptional(
            json::parse(llvm::StringRef(result.output).substr(result.output.find("[\n"))));
        result.succeeded && calls)
      return json::Object{{"calls", std::move(*calls)}};
    ++failures;
    return json::Object{{"error", result.output}};
  }

  size_t failures = 0;

private:
  Workbench::Result run(const char *subcommand, const std::string &spec,
                        std::vector<std::string> words) const {
    std::string path = std::filesystem::absolute(spec);
    words.insert(words.begin(), {llvm::sys::fs::getMainExecutable("kgen", nullptr), subcommand,
                                 path, "-t", options.target});
    if (options.simulator != Simulator::None)
      words.emplace_back(options.simulator == Simulator::Battlemage ? "--simulate=bmg"
                                                                    : "--simulate");
    Workbench::Result result = bench.run(words);
    // The folder may show its owner's name.
    std::string folder = std::filesystem::path(path).parent_path() / "";
    result.output = json::fixUTF8(llvm::join(llvm::split(result.output, folder), ""));
    return result;
  }

  const ReportOptions &options;
  Workbench bench;
};

void report(const ReportOptions &options) {
  std::vector<std::string> specs = options.specs.empty() ? shippedSpecs() : options.specs;
  refuseToReplaceInput(options.output,
                       std::vector<std::filesystem::path>(specs.begin(), specs.end()));
  Reporter reporter(options);
  DeviceInfo device =
      MachineOptions{options.simulator}.open(targetsNamed({options.target}).front()).info();
  json::Array results;
  // After each spec, so that a machine that hangs leaves what it has done.
  auto save = [&] {
    json::Value whole = json::Object{{"format", "kgen-report"},
                                     {"version", 1},
                                     {"kgen_version", KGEN_VERSION},
                                     {"target", options.target},
                                     {"device", json::Object{{"name", device.name},
                                                             {"details", device.details},
                                                             {"simulated", device.simulated}}},
                                     {"complete", results.size() == specs.size()},
                                     {"specs", json::Array(results)}};
    writeFile(options.output, llvm::formatv("{0:2}\n", whole).str());
  };
  save();
  for (const std::string &spec : specs) {
    std::string name = json::fixUTF8(std::filesystem::path(spec).filename().string());
    showProgress(2 * results.size(), 2 * specs.size(), "testing " + name);
    json::Object tested = reporter.test(spec);
    showProgress(2 * results.size() + 1, 2 * specs.size(), "timing " + name);
    results.push_back(
        json::Object{{"spec", name}, {"test", std::move(tested)}, {"bench", reporter.time(spec)}});
    save();
  }
  showProgress(2 * specs.size(), 2 * specs.size(), "wrote " + options.output);
  if (reporter.failures > 0)
    throw InputError(
        fmt::format("{} of the steps failed. {} says how", reporter.failures, options.output));
}

} // namespace

void addReportCommand(Command kgen) {
  Command command = kgen.subcommand("report", "Test and time the shipped kernels, into one file");
  ReportOptions &options = command.runs(report);
  command.option("-t,--target", "TARGET", options.target, "xpu (the default), cpu, cuda or ref")
      .oneOf(targetNames());
  command.option("-o,--output", "FILE", options.output, "The JSON file to write").required();
  command.option("--spec", "FILE", options.specs, "Take this spec, in place of the shipped ones");
  declareSimulator(command, options.simulator);
  command.example("kgen report -t xpu -o report.json");
}

} // namespace kgen
