// kgen bench: times kernels, beside the least time that the device allows.
#include "compiler/Describe.h"
#include "tools/kgen/Commands.h"
#include "tools/kgen/Json.h"
#include "tools/kgen/Session.h"
#include "tools/kgen/Streams.h"
#include "tools/kgen/Timing.h"

#include <fmt/format.h>

namespace kgen {
namespace {

struct BenchOptions {
  SpecOptions specs;
  ScheduleOptions scheduling;
  MachineOptions machine;
  TimingOptions timing{.tokens = {"1", "8", "64", "512", "4096"}, .milliseconds = 200};
  std::vector<std::string> targets = {"cpu"};
  bool json = false;
};

std::string countColumns(const auto &instructions, const auto &messages, const auto &dramBytes) {
  return fmt::format(" {:>13} {:>11} {:>12}", instructions, messages, dramBytes);
}

void benchKernel(const Session &session, const Instance &instance, const TargetDevice &device,
                 const BenchOptions &options, llvm::json::Array &results) {
  Target target = device.info().target;
  CompiledKernel compiled = session.compile(instance.built, target);
  CompiledKernel least = describeKernel(instance.fixed, "");
  Executor executor(compiled, device, session.forcedVariant());
  bool estimated = device.info().estimatesTimes;
  if (!options.json)
    fmt::print("{} on {} {}, {}\n{:>10} {:>13} {:>12} {:>8} {:>9}{}  schedule\n",
               signatureOf(instance), nameOf(target), executor.variant().name, describe(device),
               "tokens", timeHeading(device), "floor (us)", "/ floor", "GB/s",
               estimated ? countColumns("instructions", "messages", "DRAM bytes") : "");
  std::vector<int64_t> counts = options.timing.counts();
  TimingInputs inputs(instance, counts);
  auto predictions = predict(instance.built, executor.variant(),
                             session.compileOptions(instance.built, {target}), counts);
  for (int64_t tokens : counts) {
    ExecutionCounts executed = estimated ? executor.count(inputs.of(tokens)) : ExecutionCounts();
    double time = estimated
                      ? executed.estimatedMicroseconds
                      : executor.microseconds(inputs.of(tokens), {}, options.timing.seconds());
    double floor = device.floorMicroseconds(least, tokens);
    int64_t bytes = least.leastBytesPerToken * tokens + least.leastSharedBytes;
    const std::string &schedule = executor.variant().plans[*executor.lastPlan()].schedule;
    llvm::json::Object result{
        {"kernel", compiled.name},
        {"parameters", parametersOf(compiled)},
        {"target", nameOf(target)},
        {"variant", executor.variant().name},
        {"device", device.info().name},
        {"simulated", device.info().simulated},
        {"estimated", estimated},
        {"threads", options.machine.threads},
        {"tokens", tokens},
        {"schedule", schedule},
        {"least_bytes", bytes},
        {"microseconds", time},
        {"floor_microseconds", floor},
    };
    for (const Prediction &prediction : predictions[*executor.lastPlan()])
      if (prediction.tokens == tokens)
        result["predicted"] = llvm::json::Object{{"device", prediction.device},
                                                 {"microseconds", prediction.microseconds},
                                                 {"bound", prediction.bound}};
    llvm::json::Object sizes;
    for (const auto &[name, value] : instance.values)
      sizes[name] = value;
    if (!sizes.empty())
      result["sizes"] = std::move(sizes);
    if (estimated) {
      result["instructions"] = executed.instructions;
      result["messages"] = executed.messages;
      result["dram_bytes"] = executed.dramBytes;
    }
    results.push_back(std::move(result));
    if (!options.json)
      fmt::print("{:>10} {:>13.3f} {:>12.3f} {:>8.2f} {:>9.1f}{}  {}\n", tokens, time, floor,
                 time / floor, bytes / time / 1e3,
                 estimated
                     ? countColumns(executed.instructions, executed.messages, executed.dramBytes)
                     : "",
                 schedule);
    flushOutput();
  }
}

void bench(const BenchOptions &options) {
  options.timing.counts();
  Session session(options.specs, options.scheduling);
  std::vector<TargetDevice> devices;
  for (Target target : targetsNamed(options.targets))
    devices.push_back(options.machine.open(target));
  llvm::json::Array results;
  for (const Instance &instance : session.usualInstances(options.timing.sizing.values()))
    for (const TargetDevice &device : devices)
      benchKernel(session, instance, device, options, results);
  if (options.json)
    printJson(std::move(results));
}

} // namespace

void addBenchCommand(Command kgen) {
  Command command = kgen.subcommand("bench", "Time kernels against the device's limits");
  BenchOptions &options = command.runs(bench);
  command.option("-t,--target", "TARGETS", options.targets, "Of xpu, cpu (the default), cuda, ref")
      .commaSeparated()
      .oneOf(targetNames());
  options.specs.declare(command);
  options.timing.declare(command);
  command.flag("--json", options.json, "Print a JSON list");
  options.machine.declare(command);
  options.scheduling.declare(command);
  command.example("kgen bench gate.kgen -t cpu --tokens 1,8,512 --json");
}

} // namespace kgen
