#include "tools/execute/Simulator.h"

#include "compiler/support/Error.h"
#include "compiler/support/Files.h"
#include "compiler/support/Subprocess.h"
#include "runtime/core/SharedLibrary.h"

namespace kgen {

Simulator simulatorNamed(std::string_view value) {
  if (value == "bmg")
    return Simulator::Battlemage;
  // Like any flag, it also takes a truth value.
  if (llvm::is_contained({"", "cpu", "true", "1"}, value))
    return Simulator::Cpu;
  if (value == "false" || value == "0")
    return Simulator::None;
  throw UsageError(fmt::format("--simulate: '{}' is not one of cpu, bmg", value));
}

void installSimulator(Simulator simulator) {
  std::filesystem::path driver = installedPath("lib/libkgen_sim.so");
  if (!std::filesystem::exists(driver))
    throw UnavailableError(
        fmt::format("the xpu simulator is not installed: there is no {}", driver.string()));
  setenv("KGEN_SIM_DEVICE", simulator == Simulator::Battlemage ? "bmg" : "cpu", /*overwrite=*/1);

  runtime::SharedLibrary library(driver.c_str(), "the xpu simulator");
  const char *(*whyUnusable)() = nullptr;
  library.require(whyUnusable, "kgenSimWhyUnusable");
  if (!library.ok)
    throw UnavailableError(kgen_last_error());
  if (const char *cause = whyUnusable())
    throw UnavailableError(fmt::format(
        "the xpu simulator cannot run{}: {}",
        memoryLimit() ? ", perhaps for the limit on memory (ulimit -v or -d)" : "", cause));
  setenv("ZE_ENABLE_ALT_DRIVERS", driver.c_str(), /*overwrite=*/1);
  // A wheel has a loader of its own, which the runtime then finds by its name.
  dlopen(installedPath("lib/simulator/libze_loader.so.1").c_str(), RTLD_LAZY | RTLD_LOCAL);
}

} // namespace kgen
