// kgen tune: finds the fastest schedule for each token count, on the device at hand.
#include "compiler/support/Error.h"
#include "compiler/support/Files.h"
#include "tools/judge/Inputs.h"
#include "tools/judge/Judge.h"
#include "tools/kgen/Clock.h"
#include "tools/kgen/Commands.h"
#include "tools/kgen/Session.h"
#include "tools/kgen/Streams.h"
#include "tools/kgen/Timing.h"
#include "tools/kgen/Tuning.h"

#include "llvm/Support/Process.h"

#include <fmt/format.h>

#include <cmath>

namespace kgen {
namespace {

/// Another schedule must be this much faster to be worth a change of plan. Less may be noise.
constexpr double worthwhileGain = 1.03;
constexpr int64_t judgedTokens = 37;

struct TuneOptions {
  SpecOptions specs;
  MachineOptions machine;
  TimingOptions timing{.tokens = {"1", "4", "16", "64", "256", "1024", "4096", "16384"},
                       .milliseconds = 50};
  std::string target;
  std::string output;
  std::string timesFile;
};

/// Redraws one line on a terminal. In a log, it gets a line for each label.
class ProgressBar {
public:
  explicit ProgressBar(size_t steps) : steps(steps) {}
  ProgressBar(const ProgressBar &) = delete;
  ~ProgressBar() { fmt::print(stderr, "{}", onTerminal ? clearLine : ""); }

  void advance(const std::string &label) {
    constexpr size_t width = 30;
    std::string line = fmt::format("[{:<{}}] {:>3}% {}", std::string(done * width / steps, '#'),
                                   width, done * 100 / steps, label);
    ++done;
    if (onTerminal)
      fmt::print(stderr, "{}{}", clearLine, line);
    else if (std::exchange(lastLabel, label) != label)
      fmt::print(stderr, "{}\n", line);
  }

private:
  static constexpr const char *clearLine = "\r\033[K";
  bool onTerminal = llvm::sys::Process::StandardErrIsDisplayed();
  size_t steps;
  size_t done = 0;
  std::string lastLabel;
};

struct Candidate {
  std::string schedule;
  std::vector<double> microseconds; ///< For each token count.
};

/// Checks each schedule, and times it at each count.
std::vector<Candidate> measure(const Instance &instance, const TargetDevice &device,
                               llvm::ArrayRef<int64_t> counts, const Clock &clock) {
  row::KernelOp kernel = instance.built;
  Target target = device.info().target;
  std::vector<std::string> schedules = candidateSchedules(kernel, target);
  ProgressBar progress(schedules.size() * counts.size());
  TimingInputs inputs(instance, counts);
  KernelInputs edgeInputs = instance.generate(judgedTokens, 1, InputStyle::Edge);
  CompileOptions options;
  options.targets = {target};
  std::vector<Candidate> candidates;
  for (const std::string &schedule : schedules) {
    options.schedules[target] = {{schedule}};
    CompiledKernel compiled = compile(kernel, options);
    Executor executor(compiled, device);
    options.variants = {executor.variant().name}; // The others would not run here.
    Verdict verdict =
        judge(instance.fixed, edgeInputs, executor.run(edgeInputs, {.plan = {}, .guard = true}));
    if (!verdict.passed())
      bug(fmt::format("{}\nthe schedule {} of {} disagrees with the interpreter", verdict.report(),
                      schedule, compiled.name));
    Candidate &candidate = candidates.emplace_back(schedule, std::vector<double>());
    for (int64_t tokens : counts) {
      progress.advance(compiled.name + " " + schedule);
      candidate.microseconds.push_back(clock(kernel, executor, inputs.of(tokens)));
    }
  }
  return candidates;
}

/// Each change of schedule falls midway, by ratio, between two counts that were timed.
std::vector<ScheduleChoice> choose(llvm::ArrayRef<Candidate> candidates,
                                   llvm::ArrayRef<int64_t> counts, const TargetDevice &device) {
  std::vector<ScheduleChoice> choices;
  const Candidate *current = nullptr;
  fmt::print("{:>10} {:>13} {:>13}  schedule\n", "tokens", timeHeading(device), "slowest (us)");
  for (size_t at = 0; at < counts.size(); ++at) {
    auto time = [&](const Candidate &candidate) { return candidate.microseconds[at]; };
    auto [fastest, slowest] = std::ranges::minmax_element(candidates, {}, time);
    if (!current || time(*current) > worthwhileGain * time(*fastest)) {
      if (current)
        choices.back().maxTokens = static_cast<int64_t>(std::sqrt(counts[at - 1] * counts[at]));
      current = fastest;
      choices.push_back({current->schedule});
    }
    fmt::print("{:>10} {:>13.2f} {:>13.2f}  {}\n", counts[at], time(*current), time(*slowest),
               current->schedule);
  }
  return choices;
}

void tune(const TuneOptions &options) {
  std::vector<int64_t> counts = options.timing.counts();
  llvm::sort(counts);
  counts.erase(llvm::unique(counts), counts.end());
  Session session(options.specs, {});
  std::string path = options.output;
  if (path.empty())
    path = fmt::format("{}.{}.tuning.json",
                       std::filesystem::path(options.specs.paths.front()).stem().string(),
                       options.target);
  session.refuseToReplaceSource(path);
  refuseToReplaceInput(path, {options.timesFile});
  Target target = *targetNamed(options.target);
  TargetDevice device = options.machine.open(target);
  bool measures = options.timesFile.empty();
  Clock clock = measures ? deviceClock(options.timing.seconds()) : fileClock(options.timesFile);
  std::string source = measures ? describe(device) : "the times given to --times";

  std::vector<TunedKernel> tuned;
  for (const Instance &instance : session.usualInstances(options.timing.sizing.values())) {
    std::vector<Candidate> candidates = measure(instance, device, counts, clock);
    fmt::print("{} on {}, best of {}\n", signatureOf(instance), source, candidates.size());
    tuned.push_back({instance.built, choose(candidates, counts, device)});
    flushOutput();
  }
  writeFile(path, tuningFileText(target, source, tuned));
  fmt::print("Wrote '{}'. Give it to 'kgen build --tuning'.\n", path);
}

} // namespace

void addTuneCommand(Command kgen) {
  Command command = kgen.subcommand("tune", "Find the fastest schedules on the device at hand");
  TuneOptions &options = command.runs(tune);
  command.option("-t,--target", "TARGET", options.target, "xpu, cpu, cuda or ref")
      .required()
      .oneOf(targetNames());
  command.option("-o,--output", "FILE", options.output, "Default: NAME.TARGET.tuning.json");
  options.specs.declare(command);
  options.timing.declare(command);
  command.option("--times", "FILE", options.timesFile, "Choose by these times, and measure none");
  options.machine.declare(command);
  command.example("kgen tune gate.kgen -t xpu -o gate.xpu.tuning.json");
}

} // namespace kgen
