// kgen run: one kernel, from a file of inputs to a file of outputs.
#include "compiler/support/Error.h"
#include "tools/judge/Interpreter.h"
#include "tools/kgen/Commands.h"
#include "tools/kgen/Runner.h"

#include <fmt/format.h>

namespace kgen {
namespace {

struct RunCommandOptions {
  SpecOptions specs;
  ScheduleOptions scheduling;
  MachineOptions machine;
  std::string target = "cpu";
  std::string input;
  std::string output;
  std::optional<int64_t> tokens;
};

TensorFile inputFile(row::KernelOp kernel, const RunCommandOptions &options) {
  if (!options.input.empty())
    return readSafetensors(options.input);
  std::vector<std::string> names;
  for (row::TensorAttr tensor : kernel.getDeclarations())
    if (tensor.getRole() != row::Role::Out && tensor.getRole() != row::Role::Size &&
        !tensor.isOptional())
      names.push_back(tensor.getName().str());
  if (!names.empty())
    throw UsageError(fmt::format("--input is required: {} reads {}", kernel.getKernelName().str(),
                                 fmt::join(names, ", ")));
  return {};
}

/// Rounds each float tensor whose type no case takes to the widest type that one does.
void roundToDeclared(llvm::ArrayRef<row::KernelOp> cases, TensorFile &file) {
  for (auto &[name, tensor] : file.tensors) {
    std::vector<row::Storage> floats;
    for (row::KernelOp kernel : cases)
      for (row::TensorAttr declared : kernel.getDeclarations())
        if (declared.getName() == name && isFloat(elementTypeOf(declared.getStorage())))
          floats.push_back(declared.getStorage());
    if (!floats.empty() && llvm::none_of(floats, [&](row::Storage each) {
          return elementTypeOf(each) == tensor.type();
        }))
      tensor =
          tensor.convertedTo(ElementType::F64)
              .convertedTo(elementTypeOf(*std::ranges::max_element(floats, {}, row::byteWidth)));
  }
}

void showValues(const Session &session, TensorFile &file, const RunCommandOptions &options) {
  roundToDeclared(session.kernels(), file);
  Instance instance = instanceFor(session.specs().front(), session.kernels().front(), file, true);
  KernelInputs inputs = instance.bind(file, {.tokens = options.tokens, .convertExactly = true});
  for (const std::string &name : llvm::make_first_range(file.tensors))
    if (!inputs.tensors.contains(name) && !instance.built.getParameters().contains(name))
      throw InputError(
          fmt::format("{} has no input '{}'", instance.built.getKernelName().str(), name));
  TensorMap values = interpretMarked(instance.fixed, inputs);
  for (const auto &[name, tensor] : interpret(instance.fixed, inputs))
    values[name] = isFloat(tensor.type()) ? tensor.convertedTo(ElementType::F64) : tensor;
  writeSafetensors(options.output, values);
}

void run(const RunCommandOptions &options) {
  if (options.specs.marksValues && options.target != "f64")
    throw UsageError("--values needs -t f64");
  Session session(options.specs, options.scheduling, KernelChoice::One);
  session.refuseToReplaceSource(options.output);
  row::KernelOp kernel = session.kernels().front();
  TensorFile file = inputFile(kernel, options);
  if (options.specs.marksValues)
    return showValues(session, file, options);
  Instance instance = instanceFor(session.specs().front(), kernel, file, false);
  KernelInputs inputs = instance.bind(file, {.tokens = options.tokens});
  Runner runner(session, instance, options.target, options.machine);
  writeSafetensors(options.output, runner.run(inputs));
}

} // namespace

void addRunCommand(Command kgen) {
  Command command = kgen.subcommand("run", "Run a kernel on the tensors of a safetensors file");
  RunCommandOptions &options = command.runs(run);
  command
      .option("-t,--target", "TARGET", options.target,
              "xpu, cpu (the default), cuda, ref, or f64: the interpreter")
      .oneOf(targetAndInterpreterNames());
  command.option("-i,--input", "FILE", options.input, "The inputs, if any, found by name");
  command.option("-o,--output", "FILE", options.output, "Where to write the outputs").required();
  command.flag("--values", options.specs.marksValues, "With -t f64: write every named value");
  options.specs.declare(command);
  command.option("--tokens", "N", options.tokens, "The token count, if no input has a token axis")
      .between(0, mostTokens);
  options.machine.declare(command);
  options.scheduling.declare(command);
  command.example("kgen run gate.kgen -t cpu -i in.safetensors -o out.safetensors");
}

} // namespace kgen
