#include "runtime/sim/Settings.h"

#include "runtime/sim/Driver.h"
#include "runtime/sim/Extensions.h"
#include "runtime/sim/OpenCl.h"
#include "runtime/sim/xe2/Battlemage.h"

#include <cstdlib>
#include <optional>
#include <sstream>

namespace kgen::sim {
namespace {

std::optional<bool> choseBattlemage;

/// Whether the environment asks for Battlemage, once what it asks for is known to work.
bool checkWantedDevice() {
  std::string name = environment("KGEN_SIM_DEVICE");
  if (name == "bmg")
    xe2::requireUsable();
  else if (name.empty() || name == "cpu")
    locateOpenCl();
  else
    throw Refusal{ZE_RESULT_ERROR_UNINITIALIZED,
                  "KGEN_SIM_DEVICE is `" + name + "`, and must be `cpu` or `bmg`"};
  return name == "bmg";
}

} // namespace

std::string environment(const char *name) {
  const char *value = std::getenv(name);
  return value ? value : "";
}

std::vector<std::filesystem::path> searchPath(const char *variable) {
  std::vector<std::filesystem::path> folders;
  std::istringstream list(environment(variable));
  for (std::string folder; std::getline(list, folder, ':');)
    if (std::filesystem::path(folder).is_absolute())
      folders.emplace_back(folder);
  return folders;
}

void chooseDevice() {
  if (!choseBattlemage)
    choseBattlemage = checkWantedDevice();
}

bool isBattlemage() { return choseBattlemage.value_or(false); }

} // namespace kgen::sim

extern "C" __attribute__((visibility("default"))) const char *kgenSimWhyUnusable() try {
  kgen::sim::checkWantedDevice();
  return nullptr;
} catch (const kgen::sim::Refusal &refusal) {
  static std::string cause;
  cause = refusal.text;
  return cause.c_str();
}
