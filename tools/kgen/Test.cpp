// kgen test: holds each target to the language's promises, on generated inputs.
#include "compiler/support/Error.h"
#include "tools/execute/Family.h"
#include "tools/judge/Inputs.h"
#include "tools/judge/Judge.h"
#include "tools/kgen/Commands.h"
#include "tools/kgen/Report.h"
#include "tools/kgen/Session.h"
#include "tools/kgen/Tokens.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace kgen {
namespace {

/// How many tokens of each style the interpreter judges. A prime, so that repeating them puts each
/// at every place in a tile.
constexpr int64_t judgedTokens = 37;
/// A change of plan is not visited by default if a call there would move more than this.
constexpr int64_t mostCallBytes = 64 << 20;

/// For each case with ranges.
constexpr size_t sizesTried = 4;
constexpr int64_t longestRowTried = 1 << 18;

struct TestOptions {
  SpecOptions specs;
  ScheduleOptions scheduling;
  MachineOptions machine;
  SizeOptions sizing;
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

  /// `ofLength` makes other inputs.
  void checkTokenCount(int64_t count, llvm::function_ref<KernelInputs(int64_t)> ofLength) {
    if (!keepsTokensApart(kernel))
      return judgeCall(ofLength(count));
    if (!dependsOnPosition(kernel))
      return compare(count % inputs.tokens, count, {}, "against the same tokens in another call");
    if (count <= inputs.tokens)
      return compare(0, count, {}, "against the same tokens in a longer call");
    judgeCall(cycleTokens(kernel, inputs, 0, count));
  }

  void checkLayouts() {
    compare(0, inputs.tokens, {.plan = {}, .rowPadding = 64}, "padded rows against dense ones");
    compare(0, inputs.tokens, {.plan = {}, .rowPadding = 3, .misalignment = 1},
            "misaligned rows against aligned ones");
    if (llvm::any_of(kernel.getDeclarations(), std::mem_fn(&row::TensorAttr::isStrided)))
      compare(0, inputs.tokens, {.plan = {}, .transposes = true},
              "transposed tensors against dense ones");
  }

  void checkPlans() {
    for (auto [index, plan] : llvm::enumerate(executor.variant().plans)) {
      // Dense rows of an odd length may lack an alignment that some padding gives them.
      RunOptions options{.plan = index};
      while (options.rowPadding < 16 && !executor.canRun(inputs, options))
        ++options.rowPadding;
      if (executor.canRun(inputs, options))
        for (int64_t count : std::set{keepsTokensApart(kernel) ? 1 : inputs.tokens, inputs.tokens})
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

  void judgeCall(const KernelInputs &other) {
    require(judge(kernel, other, executor.run(other, {.plan = {}, .guard = true})),
            fmt::format("with {} tokens, against the interpreter", other.tokens));
  }

  void compare(int64_t first, int64_t count, RunOptions options, const std::string &what) {
    options.guard = true;
    TensorMap got = executor.run(cycleTokens(kernel, inputs, first, count), options);
    Verdict verdict = compareBits(got, cycleTokens(kernel, outputs, first, count));
    // Another token may have won an element of a table.
    if (!verdict.passed() && writesTable(kernel))
      verdict = judge(kernel, inputs, got);
    require(verdict, fmt::format("with {} tokens, {}", count, what));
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
  // Counts and sums go through blocks of tokens.
  if (kernel.member && !kernel.member->dependOnBatch.empty())
    counts.insert({256, 700});
  for (const Plan &plan : variant.plans)
    if (plan.maxTokens < mostCallBytes / std::max<int64_t>(kernel.leastBytesPerToken, 256))
      counts.insert({plan.maxTokens, plan.maxTokens + 1});
  return counts;
}

/// The optional tensors that calls leave out: none, all, and every other one.
std::set<std::set<std::string>> omissionsOf(row::KernelOp kernel) {
  std::set<std::string> all, some;
  for (row::TensorAttr tensor : kernel.getDeclarations())
    if (tensor.isOptional() && all.insert(tensor.getName().str()).second && all.size() % 2 == 1)
      some.insert(tensor.getName().str());
  return {{}, all, some};
}

/// Gives the number of near ties. `doing` says how far it has come.
size_t testInstance(const Instance &instance, Executor &executor, const std::set<int64_t> &counts,
                    uint64_t seed, std::string &doing) {
  size_t nearTies = 0;
  for (const std::set<std::string> &omitted : omissionsOf(instance.fixed)) {
    for (InputStyle style : {InputStyle::Random, InputStyle::Edge}) {
      doing = (instance.values.empty() ? "" : instance.describeValues() + ", ") +
              (omitted.empty() ? "" : fmt::format("without {}, ", fmt::join(omitted, " and "))) +
              (style == InputStyle::Random ? "random inputs, " : "edge inputs, ");
      auto ofLength = [&](int64_t tokens) {
        KernelInputs inputs = instance.generate(tokens, seed, style);
        inputs.omitted = omitted;
        std::erase_if(inputs.tensors,
                      [&](const auto &each) { return omitted.contains(each.first); });
        return inputs;
      };
      KernelInputs inputs = ofLength(judgedTokens);
      Trial trial(instance.fixed, executor, inputs);
      for (int64_t count : omitted.empty() ? counts : std::set<int64_t>())
        trial.checkTokenCount(count, ofLength);
      trial.checkLayouts();
      trial.checkPlans();
      nearTies += trial.nearTies;
    }
  }
  return nearTies;
}

void testVariant(llvm::ArrayRef<Instance> instances, const CompiledKernel &compiled,
                 const Variant &variant, const TargetDevice &device, const TestOptions &options,
                 Report &report) {
  std::string name = fmt::format("{} {}{}", nameOf(variant.target), variant.name,
                                 device.info().simulated ? " (simulated)" : "");
  std::string subject =
      openParametersOf(compiled).empty() ? compiled.name : signatureOf(instances.front().built);
  std::string style;
  try {
    Executor executor(compiled, device, variant.name);
    size_t nearTies = 0;
    for (const Instance &instance : instances)
      nearTies += testInstance(instance, executor, tokenCounts(compiled, variant, options),
                               options.seed, style);
    report.add(Outcome::Passed, subject, name,
               nearTies ? fmt::format("{} near ties", nearTies) : "");
  } catch (const UnavailableError &error) {
    if (!options.scheduling.variant.empty())
      throw;
    report.add(Outcome::Skipped, subject, name, error.what());
  } catch (const InputError &error) {
    report.add(Outcome::Failed, subject, name, style + error.what());
  } catch (const InternalError &error) { // Such as a write outside a buffer.
    report.add(Outcome::Failed, subject, name, style + error.what());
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

void testCase(const Session &session, llvm::ArrayRef<Instance> instances,
              const TargetDevice &device, const TestOptions &options, Report &report) {
  row::KernelOp kernel = instances.front().built;
  Target target = device.info().target;
  CompileOptions compileOptions = session.compileOptions(kernel, {target});
  if (options.allSchedules)
    compileOptions.schedules[target] = everySchedule(kernel, target, compileOptions);
  CompiledKernel compiled = session.compile(kernel, compileOptions);
  for (const Variant &variant : compiled.variants)
    if (session.wants(variant))
      testVariant(instances, compiled, variant, device, options, report);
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
  RangeValues given = options.sizing.values();
  if (!given.empty())
    session.usualInstances(given);
  for (const Spec &spec : session.specs()) {
    for (row::KernelOp kernel : spec.kernels()) {
      std::vector<Instance> instances =
          edgeInstances(spec, kernel, sizesTried, options.seed, longestRowTried, given);
      if (!instances.empty())
        for (const TargetDevice &device : devices)
          testCase(session, instances, device, options, report);
      else if (given.empty())
        report.add(Outcome::Skipped, signatureOf(kernel), "every target",
                   "it passes its requirements at no sizes that were tried: give some with --size");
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
  options.sizing.declare(command);
  command.option("--seed", "N", options.seed, "Seeds the inputs (default: 1)");
  command.flag("--all-schedules", options.allSchedules, "Test all that 'kgen tune' may choose");
  command.option("--junit", "FILE", options.junit, "Also write a JUnit XML report");
  options.machine.declare(command);
  options.scheduling.declare(command);
  command.example("kgen test gate.kgen -t cpu,xpu --simulate");
}

} // namespace kgen
