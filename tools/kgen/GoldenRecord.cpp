// kgen golden record: saves a call's inputs and outputs, for `kgen golden check` to rerun.
#include "compiler/support/Error.h"
#include "compiler/support/Files.h"
#include "tools/judge/Inputs.h"
#include "tools/judge/Judge.h"
#include "tools/kgen/Commands.h"
#include "tools/kgen/GoldenFile.h"
#include "tools/kgen/Runner.h"
#include "tools/kgen/Streams.h"

#include <fmt/format.h>

namespace kgen {
namespace fs = std::filesystem;
namespace {

constexpr int64_t defaultTokens = 16;

struct RecordOptions {
  SpecOptions specs;
  ScheduleOptions scheduling;
  MachineOptions machine;
  SizeOptions sizing;
  std::string target{interpreterName};
  std::string input;
  std::string output;
  std::optional<int64_t> tokens;
  int64_t seed = 1;
  bool edge = false;
};

std::pair<Instance, KernelInputs> callOf(const Session &session, const Spec &spec,
                                         row::KernelOp kernel, const RecordOptions &options) {
  if (!options.input.empty()) {
    TensorFile file = readSafetensors(options.input);
    Instance instance = instanceFor(spec, kernel, file, true);
    return {instance, instance.bind(file, {.tokens = options.tokens, .convertExactly = true})};
  }
  std::vector<Instance> all = session.usualInstances(options.sizing.values());
  const Instance &instance = *llvm::find_if(all, [&](Instance &each) {
    return each.built.getKernelName() == kernel.getKernelName() &&
           each.built->getParentOp() == kernel->getParentOp();
  });
  return {instance, instance.generate(options.tokens.value_or(defaultTokens), options.seed,
                                      options.edge ? InputStyle::Edge : InputStyle::Random)};
}

std::string recordKernel(const Session &session, const Spec &spec, row::KernelOp kernel,
                         const RecordOptions &options) {
  auto [instance, inputs] = callOf(session, spec, kernel, options);
  Runner runner(session, instance, options.target, options.machine);
  TensorMap outputs = runner.run(inputs);
  if (Verdict verdict = judge(instance.fixed, inputs, outputs); !verdict.passed())
    throw InputError(
        fmt::format("{} on {} disagrees with the interpreter, so nothing is saved:\n{}",
                    kernel.getKernelName().str(), options.target, verdict.report()));
  // Defaults are left out, so that a check notices when the spec changes one.
  std::vector<std::string> defines;
  for (const Define &define : loadOptions(options.specs).defines)
    if (kernel.getParameters().contains(define.name))
      defines.push_back(define.name + "=" + define.value);
  inputs.tensors.merge(instance.unshownParameters());
  return goldenFileBytes(
      {kernel.getKernelName().str(), defines, options.target, runner.variant(), specHash(spec)},
      inputs, outputs);
}

void record(const RecordOptions &options) {
  fs::path output = options.output;
  bool oneFile = output.extension() == ".safetensors";
  Session session(options.specs, options.scheduling,
                  oneFile || !options.input.empty() ? KernelChoice::One : KernelChoice::All);
  FileTransaction transaction;
  std::set<std::string> written;
  for (const Spec &spec : session.specs()) {
    for (row::KernelOp kernel : entryPointsOf(spec)) {
      std::string name = kernel.getKernelName().str();
      fs::path path = oneFile ? output : output / (name + ".safetensors");
      if (!written.insert(path).second)
        throw InputError(fmt::format("two specs have a kernel {}: record them apart", name));
      session.refuseToReplaceSource(path);
      transaction.add(path, {recordKernel(session, spec, kernel, options)});
    }
  }
  fmt::print("{}\n", fmt::join(written, "\n"));
  flushOutput(); // A command that fails changes no file.
  transaction.commit();
}

} // namespace

void addGoldenRecordCommand(Command golden) {
  Command command = golden.subcommand("record", "Save kernels' inputs and outputs as safetensors");
  RecordOptions &options = command.runs(record);
  command
      .option("-t,--target", "TARGET", options.target,
              "xpu, cpu, cuda, ref, or f64: the interpreter (the default)")
      .oneOf(targetAndInterpreterNames());
  command
      .option("-o,--output", "PATH", options.output,
              "A folder, or for one kernel a .safetensors file")
      .required();
  options.specs.declare(command);
  command.option("-i,--input", "FILE", options.input, "Take these inputs, and generate none");
  command.option("--tokens", "N", options.tokens, "How many tokens to generate (default: 16)")
      .between(1, mostTokens);
  options.sizing.declare(command);
  command.option("--seed", "N", options.seed, "Seeds the inputs (default: 1)");
  command.flag("--edge", options.edge, "Generate edge cases: ties, extremes, NaN");
  options.machine.declare(command);
  options.scheduling.declare(command);
  command.example("kgen golden record gate.kgen -D E=128 -o tests/golden");
}

} // namespace kgen
