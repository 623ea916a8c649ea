// kgen devices: what each target would run on here.
#include "tools/kgen/Commands.h"
#include "tools/kgen/Json.h"
#include "tools/kgen/Options.h"

#include <fmt/format.h>

namespace kgen {
namespace {

struct DevicesOptions {
  Simulator simulator = Simulator::None;
  bool json = false;
};

void devices(const DevicesOptions &options) {
  llvm::json::Array list;
  for (const DeviceInfo &device : listDevices({.simulator = options.simulator})) {
    if (options.json)
      list.push_back(llvm::json::Object{{"target", nameOf(device.target)},
                                        {"name", device.name},
                                        {"details", device.details},
                                        {"available", device.available},
                                        {"simulated", device.simulated}});
    else if (device.available)
      fmt::print("{:<5} {}{}: {}\n", nameOf(device.target), device.name,
                 device.simulated ? " (simulated)" : "", device.details);
    else
      fmt::print("{:<5} not available: {}\n", nameOf(device.target), device.details);
  }
  if (options.json)
    printJson(std::move(list));
}

} // namespace

void addDevicesCommand(Command kgen) {
  Command command = kgen.subcommand("devices", "List what each target would run on here");
  DevicesOptions &options = command.runs(devices);
  declareSimulator(command, options.simulator);
  command.flag("--json", options.json, "Print JSON");
}

} // namespace kgen
