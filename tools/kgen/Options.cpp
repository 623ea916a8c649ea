#include "tools/kgen/Options.h"

#include "compiler/support/Error.h"

#include <fmt/format.h>

namespace kgen {

std::vector<std::string> targetNames() { return {"xpu", "cpu", "cuda", "ref"}; }

std::vector<std::string> targetAndInterpreterNames() {
  std::vector<std::string> names = targetNames();
  names.emplace_back(interpreterName);
  return names;
}

std::optional<Target> targetNamed(std::string_view name) {
  std::vector<std::string> names = targetNames();
  auto found = llvm::find(names, name);
  if (found == names.end())
    return std::nullopt;
  return static_cast<Target>(found - names.begin());
}

std::vector<Target> targetsNamed(const std::vector<std::string> &names) {
  std::vector<Target> targets;
  for (const std::string &name : targetNames())
    if (names.empty() || llvm::is_contained(names, name))
      targets.push_back(*targetNamed(name));
  return targets;
}

std::vector<int64_t> parseTokenCounts(const std::vector<std::string> &items) {
  constexpr int64_t longestRange = 100'000;
  std::vector<int64_t> counts;
  for (llvm::StringRef item : items) {
    auto [firstText, lastText] = item.contains("..") ? item.split("..") : std::pair(item, item);
    int64_t first = 0;
    int64_t last = 0;
    if (firstText.trim().getAsInteger(10, first) || lastText.trim().getAsInteger(10, last) ||
        first < 0 || last < first || last > mostTokens || last - first > longestRange)
      throw UsageError(fmt::format(
          "--tokens: '{}' is neither a token count, such as 512, nor a range, such as 1..130",
          item.str()));
    for (int64_t count = first; count <= last; ++count)
      counts.push_back(count);
  }
  return counts;
}

void SpecOptions::declareSelection(Command command) {
  command.option("-k,--kernel", "KERNEL", kernels, "Take only this kernel").commaSeparated();
  command.option("-D,--define", "NAME=VALUE", defines, "Set a kernel's parameter");
  command.option("-I,--include", "DIR", includeFolders, "Also look for imports here");
}

void SpecOptions::declare(Command command) {
  command.option("SPEC", "", paths, "A .kgen file").required();
  declareSelection(command);
}

void SizeOptions::declare(Command command) {
  command.option("--size", "NAME=N", sizes, "Run at this value of a range").commaSeparated();
}

RangeValues SizeOptions::values() const {
  RangeValues result;
  for (llvm::StringRef item : sizes)
    if (auto [name, number] = item.split('=');
        number.trim().getAsInteger(10, result[name.trim().str()]))
      throw UsageError(
          fmt::format("--size takes NAME=NUMBER, such as H=4096, not '{}'", item.str()));
  return result;
}

void ScheduleOptions::declare(Command command) {
  command.option("--tuning", "FILE", tuningFiles, "Use the schedules that 'kgen tune' chose");
  command.option("--schedule", "NAME", schedule, "Use one schedule at every token count");
  command.option("--variant", "NAME", variant, "Build only this variant, such as avx2");
  command.option("--narrow-limit", "N", narrowLimit, "Stream values of more than N elements")
      .between(1, 1 << 20);
}

void declareSimulator(Command command, Simulator &simulator) {
  command.flag(
      "--simulate", [&simulator](const std::string &value) { simulator = simulatorNamed(value); },
      "Run xpu on the CPU; --simulate=bmg runs Battlemage's machine code");
}

void MachineOptions::declare(Command command) {
  command.option("--threads", "N", threads, "Threads for cpu (default: 1; 0: one for each CPU)")
      .between(0, 4096);
  declareSimulator(command, simulator);
}

TargetDevice MachineOptions::open(Target target) const {
  return TargetDevice(target, {.simulator = simulator, .threads = static_cast<int>(threads)});
}

std::string describe(const TargetDevice &device) {
  if (device.info().estimatesTimes)
    return device.info().name + " (simulated; times are estimates)";
  return device.info().name + (device.info().simulated ? " (simulated)" : "");
}

} // namespace kgen
