// kgen test: holds each target to the language's promises, on generated inputs.
#include "compiler/support/Error.h"
#include "tools/judge/Inputs.h"
#include "tools/judge/Judge.h"
#include "tools/kgen/Commands.h"
#include "tools/kgen/Report.h"
#include "tools/kgen/Session.h"
#include "tools/kgen/Tokens.h"

#include <fmt/format.h>

namespace kgen {
namespace {

/// How many tokens of each style the interpreter judges. A prime, so that repeating them puts each
/// at every place in a tile.
constexpr int64_t judgedTokens = 37;
/// A change of plan is not visited by default if a call there would move more than this.
constexpr int64_t mostCallBytes = 64 << 20;

struct TestOptions {
  SpecOptions specs;
  ScheduleOptions scheduling;
  MachineOptions machine;
  std::vector<std::string> targets;
  std::vector<std::string> tokens;
  std::string junit;
  int64_t seed = 1;
  bool allSchedules = false;
};

/// Checks one variant on one set of inputs: against the interpreter once, and from then on against
/// its own bits. Each check throws an InputError that describes the first fault.
class Trial {
public:
  Trial(row::KernelOp kernel, Executor &executor, const KernelInputs &inputs)
      : kernel(kernel), executor(executor), inputs(inputs),
        outputs(executor.run(inputs, {.plan = {}, .guard = true})) {
    Verdict verdict = judge(kernel, inputs, outputs);
    require(verdict, "against the interpreter");
    nearTies = verdict.nearTies.size();
  }

  void checkTokenCount(int64_t count) {
    if (!dependsOnPosition(kernel))
      return compare(count % inputs.tokens, count, {}, "against the same tokens in another call");
    if (count <= inputs.tokens)
      return compare(0, count, {}, "against the same tokens in a longer call");
    KernelInputs longer = cycleTokens(kernel, inputs, 0, count);
    require(judge(kernel, longer, executor.run(longer, {.plan = {}, .guard = true})),
            fmt::format("with {} tokens, against the interpreter", count));
  }

  void checkLayouts() {
    compare(0, inputs.tokens, {.plan = {}, .rowPadding = 64}, "padded rows against dense ones");
    compare(0, inputs.tokens, {.plan = {}, .rowPadding = 3, .misalignment = 1},
            "misaligned rows against aligned ones");
  }

  void checkPlans() {
    for (auto [index, plan] : llvm::enumerate(executor.variant().plans)) {
      // Dense rows of an odd length may lack an alignment that some padding gives them.
      RunOptions options{.plan = index};
      while (options.rowPadding < 16 && !executor.canRun(options))
        ++options.rowPadding;
      if (executor.canRun(options))
        for (int64_t count : {int64_t{1}, inputs.tokens})
          compare(0, count, options,
                  fmt::format("plan {} ({}) against the usual one", index, plan.schedule));
    }
  }

  size_t nearTies = 0;

private:
  static void require(const Verdict &verdict, const std::string &what) {
    if (!verdict.passed())
      throw InputError(fmt::format("{}:\n{}", what, verdict.report()));
  }

  void compare(int64_t first, int64_t count, RunOptions options, const std::string &what) {
    options.guard = true;
    TensorMap got = executor.run(cycleTokens(kernel, inputs, first, count), options);
    require(compareBits(got, cycleTokens(kernel, outputs, first, count)),
            fmt::format("with {} tokens, {}", count, what));
  }

  row::KernelOp kernel;
  Executor &executor;
  const KernelInputs &inputs;
  TensorMap outputs;
};

std::set<int64_t> tokenCounts(const CompiledKernel &kernel, const Variant &variant,
                              const TestOptions &options) {
  std::vector<int64_t> given = parseTokenCounts(options.tokens);
  if (!given.empty())
    return {given.begin(), given.end()};
  std::set<int64_t> counts = {0, 1, 2, 8, 17, 129};
  for (const Plan &plan : variant.plans)
    if (plan.maxTokens < mostCallBytes / std::max<int64_t>(kernel.leastBytesPerToken, 256))
      counts.insert({plan.maxTokens, plan.maxTokens + 1});
  return counts;
}

void testVariant(row::KernelOp kernel, const CompiledKernel &compiled, const Variant &variant,
                 const TargetDevice &device, const TestOptions &options, Report &report) {
  std::string name = fmt::format("{} {}{}", nameOf(variant.target), variant.name,
                                 device.info().simulated ? " (simulated)" : "");
  std::string style;
  try {
    Executor executor(compiled, device, variant.name);
    size_t nearTies = 0;
    for (InputStyle inputStyle : {InputStyle::Random, InputStyle::Edge}) {
      style = inputStyle == InputStyle::Random ? "random inputs, " : "edge inputs, ";
      KernelInputs inputs = generateInputs(kernel, judgedTokens, options.seed, inputStyle);
      Trial trial(kernel, executor, inputs);
      for (int64_t count : tokenCounts(compiled, variant, options))
        trial.checkTokenCount(count);
      trial.checkLayouts();
      trial.checkPlans();
      nearTies += trial.nearTies;
    }
    report.add(Outcome::Passed, compiled.name, name,
               nearTies ? fmt::format("{} near ties", nearTies) : "");
  } catch (const UnavailableError &error) {
    if (!options.scheduling.variant.empty())
      throw;
    report.add(Outcome::Skipped, compiled.name, name, error.what());
  } catch (const InputError &error) {
    report.add(Outcome::Failed, compiled.name, name, style + error.what());
  } catch (const InternalError &error) { // Such as a write outside a buffer.
    report.add(Outcome::Failed, compiled.name, name, style + error.what());
  }
}

/// Every schedule as a plan. The token counts that they serve do not matter: each is forced.
std::vector<ScheduleChoice> everySchedule(row::KernelOp kernel, Target target,
                                          const CompileOptions &options) {
  std::vector<ScheduleChoice> choices;
  for (const std::string &schedule : candidateSchedules(kernel, target, options))
    choices.push_back({schedule, static_cast<int64_t>(choices.size()) + 1});
  choices.back().maxTokens = anyTokenCount;
  return choices;
}

void test(const TestOptions &options) {
  parseTokenCounts(options.tokens);
  Session session(options.specs, options.scheduling);
  session.refuseToReplaceSource(options.junit);
  Report report("kgen test");
  std::vector<TargetDevice> devices;
  for (Target target : targetsNamed(options.targets)) {
    try {
      devices.push_back(options.machine.open(target));
    } catch (const UnavailableError &error) {
      if (!options.targets.empty())
        throw;
      report.add(Outcome::Skipped, "every kernel", nameOf(target), error.what());
    }
  }
  for (row::KernelOp kernel : session.kernels()) {
    for (const TargetDevice &device : devices) {
      Target target = device.info().target;
      CompileOptions compileOptions = session.compileOptions(kernel, {target});
      if (options.allSchedules)
        compileOptions.schedules[target] = everySchedule(kernel, target, compileOptions);
      CompiledKernel compiled = session.compile(kernel, compileOptions);
      for (const Variant &variant : compiled.variants)
        if (session.wants(variant))
          testVariant(kernel, compiled, variant, device, options, report);
    }
  }
  report.finish(options.junit);
}

} // namespace

void addTestCommand(Command kgen) {
  Command command = kgen.subcommand("test", "Check kernels against the f64 interpreter");
  TestOptions &options = command.runs(test);
  command
      .option("-t,--target", "TARGETS", options.targets,
              "Of xpu, cpu, cuda, ref (default: all that can run here)")
      .commaSeparated()
      .oneOf(targetNames());
  options.specs.declare(command);
  command
      .option("--tokens", "COUNTS", options.tokens,
              "Such as 1,8,60..70 (default: a few, and each change of plan)")
      .commaSeparated();
  command.option("--seed", "N", options.seed, "Seeds the inputs (default: 1)");
  command.flag("--all-schedules", options.allSchedules, "Test all that 'kgen tune' may choose");
  command.option("--junit", "FILE", options.junit, "Also write a JUnit XML report");
  options.machine.declare(command);
  options.scheduling.declare(command);
  command.example("kgen test gate.kgen -t cpu,xpu --simulate");
}

} // namespace kgen
