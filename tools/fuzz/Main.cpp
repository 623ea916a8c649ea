// kgen-fuzz: differential testing of the targets on random specs. docs/fuzzing.md describes it.
#include "compiler/Compile.h"
#include "compiler/support/Error.h"
#include "compiler/support/Files.h"
#include "tools/fuzz/Shrinker.h"
#include "tools/fuzz/Trial.h"
#include "tools/judge/Judge.h"

#include "llvm/Support/CommandLine.h"

#include <fmt/format.h>

namespace cl = llvm::cl;
namespace fs = std::filesystem;

namespace kgen::fuzz {
namespace {

constexpr std::string_view targetNames[] = {"xpu", "cpu", "cuda", "ref"};
constexpr std::string_view outcomeNames[] = {
    "passed",  "is unavailable", "failed with an error", "is wrong", "gave different bits",
    "crashed", "timed out"};

struct Flags {
  cl::OptionCategory category{"Options"};
  cl::list<std::string> specs{cl::Positional, cl::desc("[SPEC...]"), cl::cat(category)};
  cl::opt<std::string> seeds{"seeds", cl::desc("The specs to generate: N, or A..B with both ends"),
                             cl::cat(category)};
  cl::list<std::string> targets{"t", cl::CommaSeparated, cl::desc("Targets (default: cpu,ref)"),
                                cl::cat(category)};
  cl::opt<std::string> simulate{"simulate",
                                cl::ValueOptional,
                                cl::init("false"),
                                cl::value_desc("bmg"),
                                cl::desc("Run xpu on the CPU; =bmg runs Battlemage's machine code"),
                                cl::cat(category)};
  cl::opt<bool> noShrink{"no-shrink", cl::desc("Report failing specs as they are"),
                         cl::cat(category)};
  cl::opt<unsigned> seconds{"timeout", cl::init(120),
                            cl::desc("Seconds for one spec on one target"), cl::cat(category)};
  cl::opt<std::string> failures{"o", cl::desc("A folder to save failing specs in"),
                                cl::cat(category)};
  cl::opt<std::string> write{
      "write", cl::desc("Only write NAME.kgen and NAME.in.safetensors to this folder"),
      cl::cat(category)};
  cl::opt<std::string> judge{"judge", cl::desc("Only judge NAME.out.safetensors in this folder"),
                             cl::cat(category)};
};

class Fuzzer {
public:
  explicit Fuzzer(const Flags &flags) : flags(flags), simulator(simulatorNamed(flags.simulate)) {
    loadDialects(context);
    std::vector<std::string> names(flags.targets.begin(), flags.targets.end());
    for (const std::string &name : names.empty() ? std::vector<std::string>{"cpu", "ref"} : names) {
      const auto *found = llvm::find(targetNames, name);
      if (found == std::end(targetNames))
        throw UsageError(fmt::format("unknown target '{}'", name));
      targets.push_back(static_cast<Target>(found - targetNames));
    }
  }

  int run() {
    if (flags.seeds.empty() && flags.specs.empty())
      throw UsageError("give --seeds A..B, or specs to replay");
    for (const std::string &path : flags.specs)
      process(fs::path(path).stem(), readFile(path));
    if (!flags.seeds.empty()) {
      auto [from, to] = llvm::StringRef(flags.seeds).split("..");
      uint32_t first = 0, last = 0;
      if (from.getAsInteger(10, first) || (to.empty() ? from : to).getAsInteger(10, last) ||
          last < first)
        throw UsageError("--seeds takes N or A..B");
      for (uint64_t seed = first; seed <= last; ++seed)
        process(fmt::format("fuzz_{}", seed), generateSpec(seed));
    }
    if (!lenient.empty())
      fmt::print("with tokens beyond f32: {}\n", llvm::join(lenient, ", "));
    fmt::print("{} specs, {} failures\n", specs, failures);
    return failures == 0 ? 0 : 1;
  }

private:
  void process(const std::string &name, const std::string &text) {
    ++specs;
    if (!flags.write.empty()) {
      fs::path folder = flags.write.getValue();
      writeFile(folder / (name + ".kgen"), text);
      Case written(context, text);
      KernelInputs inputs = written.inputsFor(written.instance, written.settings.tokens, false);
      inputs.tensors.merge(written.instance.unshownParameters());
      writeSafetensors(folder / (name + ".in.safetensors"), inputs.tensors,
                       {{"tokens", std::to_string(inputs.tokens)}});
    } else if (!flags.judge.empty()) {
      judgeFile(name, text);
    } else {
      for (Target target : targets)
        tryAndShrink(name, text, target);
    }
  }

  void judgeFile(const std::string &name, const std::string &text) {
    Case tried(context, text);
    try {
      TensorFile file =
          readSafetensors(fs::path(flags.judge.getValue()) / (name + ".out.safetensors"));
      KernelInputs inputs = tried.inputsFor(tried.instance, tried.settings.tokens, false);
      if (Verdict verdict = judge(tried.instance.fixed, inputs, file.tensors); !verdict.passed())
        report(name, "the output", {Outcome::Wrong, verdict.report()}, text);
    } catch (const InputError &error) {
      report(name, "the output", {Outcome::Refused, error.what()}, text);
    }
  }

  void tryAndShrink(const std::string &name, std::string text, Target target) {
    TrialOptions options{{simulator, 2}, flags.seconds};
    Result result = tryOn(target, context, text, options);
    if (result.outcome == Outcome::Unavailable)
      throw UnavailableError(result.details);
    if (result.wasLenient)
      lenient.push_back(fmt::format("{} on {}", name, targetNames[static_cast<size_t>(target)]));
    if (result.outcome == Outcome::Passed)
      return;
    if (!flags.noShrink && result.outcome != Outcome::TimedOut)
      text = shrink(text, [&](const std::string &smaller) {
        Result again = tryOn(target, context, smaller, options);
        if (again.outcome != result.outcome)
          return false;
        result = again;
        return true;
      });
    report(name, targetNames[static_cast<size_t>(target)], result, text);
  }

  void report(const std::string &name, std::string_view subject, const Result &result,
              const std::string &text) {
    ++failures;
    fmt::print("{}: {} {}: {}\n{}\n", name, subject,
               outcomeNames[static_cast<size_t>(result.outcome)], result.details, text);
    std::fflush(stdout);
    if (!flags.failures.empty())
      writeFile(
          fs::path(flags.failures.getValue()) /
              fmt::format("{}{}.kgen", name, flags.judge.empty() ? "_" + std::string(subject) : ""),
          text);
  }

  const Flags &flags;
  const Simulator simulator;
  mlir::MLIRContext context{mlir::MLIRContext::Threading::DISABLED};
  std::vector<Target> targets;
  std::vector<std::string> lenient;
  int64_t specs = 0, failures = 0;
};

} // namespace
} // namespace kgen::fuzz

int main(int argc, char **argv) {
  kgen::fuzz::Flags flags;
  cl::HideUnrelatedOptions(flags.category);
  if (!cl::ParseCommandLineOptions(argc, argv, "Compares kgen's targets with its interpreter\n",
                                   &llvm::errs()))
    return 2;
  try {
    return kgen::fuzz::Fuzzer(flags).run();
  } catch (const std::exception &error) {
    fmt::print(stderr, "kgen-fuzz: error: {}\n", error.what());
    return dynamic_cast<const kgen::UnavailableError *>(&error) ? 3
           : dynamic_cast<const kgen::UsageError *>(&error)     ? 2
                                                                : 1;
  }
}
