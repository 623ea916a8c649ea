#include "tools/fuzz/Trial.h"

#include "compiler/Compile.h"
#include "compiler/support/Error.h"
#include "dialects/row/IR/TokenDependence.h"
#include "runtime/cpu/Cpu.h"
#include "tools/execute/Family.h"
#include "tools/judge/Inputs.h"
#include "tools/judge/Judge.h"
#include "tools/judge/Random.h"

#include <fmt/format.h>

#include <csignal>
#include <cstring>
#include <sys/wait.h>
#include <unistd.h>

namespace kgen::fuzz {
namespace {

/// The best that a kernel has among them will run.
std::vector<std::string> chooseCpuVariants(Random &random) {
  std::vector<std::vector<std::string>> choices;
  auto offer = [&](int32_t requirement, std::vector<std::string> names) {
    if (runtime::cpuMeets(requirement))
      choices.push_back(std::move(names));
  };
#ifdef __x86_64__
  offer(KGEN_NEEDS_X86_64, {"baseline"});
  offer(KGEN_NEEDS_AVX2, {"avx2"});
  offer(KGEN_NEEDS_AVX512, {"avx512"});
  offer(KGEN_NEEDS_FAST_BF16_DOT, {"avx512bf16", "avx512"});
  offer(KGEN_NEEDS_AMX_BF16, {"amx", "avx512"});
#else
  offer(KGEN_NEEDS_NEON, {"neon"});
#endif
  return random.pick(choices);
}

CompileOptions chooseOptions(Target target, const Case &tried, Simulator simulator) {
  constexpr size_t mostSchedules = 3;
  Random random(tried.settings.seed, 1);
  CompileOptions options;
  options.targets = {target};
  if (target == Target::Cpu)
    options.variants = chooseCpuVariants(random);
  if (target == Target::Xpu && simulator == Simulator::Cpu)
    options.variants = {"portable"};
  if (options.variants == std::vector<std::string>{"neon"})
    options.cpu = CpuArchitecture::AArch64;
  if (tried.settings.narrowLimit)
    options.narrowLimit = tried.settings.narrowLimit;
  if (tried.settings.forcesSchedules) {
    std::vector<std::string> names = candidateSchedules(tried.instance.built, target);
    while (names.size() > mostSchedules)
      names.erase(names.begin() + random.below(std::ssize(names)));
    for (auto [index, name] : llvm::enumerate(names))
      options.schedules[target].push_back(
          {name, index + 1 == names.size() ? anyTokenCount : int64_t{4} << index});
  }
  return options;
}

/// The last token of each per-token tensor.
TensorMap lastTokenOf(TensorMap tensors, row::KernelOp kernel, int64_t tokens) {
  for (row::TensorAttr tensor : kernel.getDeclarations())
    if (auto found = tensors.find(tensor.getName().getValue());
        found != tensors.end() && tensor.getExtent() == row::Extent::PerToken)
      found->second = found->second.rows(tokens - 1, 1);
  return tensors;
}

Result examineCall(Executor &executor, const Instance &instance, const KernelInputs &inputs) {
  const Variant &variant = executor.variant();
  row::KernelOp kernel = instance.fixed;
  RunOptions guarded;
  guarded.guard = true;
  TensorMap outputs = executor.run(inputs, guarded);
  std::string first = fmt::format("{}, plan {}, T={} {}", variant.name,
                                  variant.plans[executor.lastPlan().value_or(0)].schedule,
                                  inputs.tokens, instance.describeValues());
  Verdict accuracy = judge(kernel, inputs, outputs);
  if (!accuracy.passed())
    return {Outcome::Wrong, first + "\n" + accuracy.report()};

  Result result{.wasLenient = !accuracy.beyondF32.empty()};
  auto compare = [&](const std::string &what, const TensorMap &got, const TensorMap &want) {
    Verdict verdict = compareBits(got, want);
    // Another token may have won an element of a table.
    if (!verdict.passed() && writesTable(kernel))
      verdict = judge(kernel, inputs, got);
    if (!verdict.passed())
      result = {Outcome::Inconsistent,
                fmt::format("{}, against {}\n{}", what, first, verdict.report())};
  };
  for (auto [index, plan] : llvm::enumerate(variant.plans)) {
    RunOptions forced = guarded;
    forced.plan = index;
    if (executor.canRun(inputs, forced))
      compare(fmt::format("plan {} ({})", index, plan.schedule), executor.run(inputs, forced),
              outputs);
  }
  RunOptions skewed = guarded;
  skewed.rowPadding = 3;
  skewed.misalignment = 1;
  compare("padded and misaligned rows", executor.run(inputs, skewed), outputs);
  if (llvm::any_of(kernel.getDeclarations(), std::mem_fn(&row::TensorAttr::isStrided))) {
    compare("padded rows", executor.run(inputs, {.plan = {}, .rowPadding = 16, .guard = true}),
            outputs);
    compare("transposed tensors",
            executor.run(inputs, {.plan = {}, .guard = true, .transposes = true}), outputs);
  }
  if (keepsTokensApart(kernel) && !dependsOnPosition(kernel) && inputs.tokens > 1)
    compare("the last token alone",
            executor.run({1, lastTokenOf(inputs.tensors, kernel, inputs.tokens), inputs.sizes,
                          inputs.omitted},
                         guarded),
            lastTokenOf(outputs, kernel, inputs.tokens));
  return result;
}

Result examine(Executor executor, const Case &tried) {
  constexpr int64_t longestRow = 30'000, severalBlocks = 530;
  const Instance &own = tried.instance;
  int64_t tokens = tried.settings.tokens;
  std::vector<std::tuple<Instance, int64_t, bool>> calls = {{own, tokens, false}};
  auto tensors = row::KernelOp(own.fixed).getDeclarations();
  if (llvm::any_of(tensors, std::mem_fn(&row::TensorAttr::isOptional)))
    calls.emplace_back(own, tokens, true);
  if (!keepsTokensApart(own.fixed)) {
    calls.emplace_back(own, 0, false);
    if (llvm::all_of(tensors, [](row::TensorAttr each) { return each.getElementCount() < 200; }))
      calls.emplace_back(own, severalBlocks, false);
  }
  if (!own.values.empty())
    for (const Instance &other :
         edgeInstances(tried.spec, own.built, 3, tried.settings.seed, longestRow))
      if (other.values != own.values)
        calls.emplace_back(other, std::min<int64_t>(tokens, 5), false);
  Result all;
  for (const auto &[instance, count, omits] : calls) {
    Result result = examineCall(executor, instance, tried.inputsFor(instance, count, omits));
    if (result.outcome != Outcome::Passed)
      return result;
    all.wasLenient |= result.wasLenient;
  }
  return all;
}

/// Any case that passes the sizes that the spec was written for.
Instance chooseInstance(const Spec &spec, uint64_t seed) {
  RangeValues given = sizesWrittenFor(spec);
  std::vector<row::KernelOp> cases = Family(spec, spec.kernels().front()).cases;
  std::rotate(cases.begin(), cases.begin() + Random(seed, 2).below(std::ssize(cases)), cases.end());
  for (row::KernelOp each : cases)
    if (std::vector<Instance> found = edgeInstances(spec, each, 1, seed, INT64_MAX, given);
        !found.empty())
      return found.front();
  throw InputError("no case passes the sizes that the spec was written for");
}

Result examine(Target target, const Case &tried, const DeviceOptions &deviceOptions) {
  CompiledKernel compiled =
      compile(tried.instance.built, chooseOptions(target, tried, deviceOptions.simulator));
  TargetDevice device(target, deviceOptions);
  if (target != Target::Xpu || deviceOptions.simulator != Simulator::Battlemage)
    return examine(Executor(compiled, device), tried);
  // By name, or the runtime would quietly replace a wrong dpas variant with the portable one.
  Result all;
  for (const Variant &variant : compiled.variants) {
    Result result = examine(Executor(compiled, device, variant.name), tried);
    if (result.outcome != Outcome::Passed)
      return result;
    all.wasLenient |= result.wasLenient;
  }
  return all;
}

[[noreturn]] void runChild(int pipe, llvm::function_ref<Result()> work) {
  Result result;
  try {
    result = work();
  } catch (const UnavailableError &error) {
    result = {Outcome::Unavailable, error.what()};
  } catch (const std::exception &error) {
    result = {Outcome::Refused, error.what()};
  }
  llvm::raw_fd_ostream(pipe, true)
      << static_cast<char>(result.outcome) << static_cast<char>(result.wasLenient)
      << result.details.substr(0, 4000);
  _exit(0);
}

} // namespace

Case::Case(mlir::MLIRContext &context, const std::string &text)
    : settings(Settings::of(text)), spec(loadSpecText(context, text)),
      instance(chooseInstance(spec, settings.seed)) {}

KernelInputs Case::inputsFor(const Instance &at, int64_t tokens, bool omits) const {
  KernelInputs inputs = at.generate(tokens, settings.seed,
                                    settings.seed % 4 == 0 ? InputStyle::Random : InputStyle::Edge);
  Random random(settings.seed, 3);
  for (row::TensorAttr tensor : row::KernelOp(at.fixed).getDeclarations()) {
    if (omits && tensor.isOptional() && random.percent(70)) {
      inputs.tensors.erase(tensor.getName().str());
      inputs.omitted.insert(tensor.getName().str());
    }
  }
  return inputs;
}

Result tryOn(Target target, mlir::MLIRContext &context, const std::string &text,
             const TrialOptions &options) {
  int ends[2];
  std::fflush(nullptr);
  pid_t child = pipe(ends) == 0 ? fork() : -1;
  if (child < 0)
    throw UnavailableError(fmt::format("cannot start a process: {}", std::strerror(errno)));
  if (child == 0) {
    // A group of its own, so that a compiler that it forked can be stopped with it.
    setpgid(0, 0);
    alarm(options.seconds);
    runChild(ends[1], [&] { return examine(target, Case(context, text), options.device); });
  }
  close(ends[1]);
  // The message is cut to fit a pipe's buffer, so the child need not wait for a reader.
  siginfo_t end{};
  waitid(P_PID, child, &end, WEXITED | WNOWAIT);
  kill(-child, SIGKILL);
  waitpid(child, nullptr, 0);
  llvm::SmallString<256> message;
  llvm::consumeError(llvm::sys::fs::readNativeFileToEOF(ends[0], message));
  close(ends[0]);
  if (end.si_code != CLD_EXITED)
    return {end.si_status == SIGALRM ? Outcome::TimedOut : Outcome::Crashed,
            strsignal(end.si_status)};
  if (message.size() < 2)
    return {Outcome::Crashed, fmt::format("exit status {}", end.si_status)};
  return {static_cast<Outcome>(message.front()), message.substr(2).str(), message[1] != 0};
}

} // namespace kgen::fuzz
