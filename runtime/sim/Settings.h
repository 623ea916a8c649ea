// The environment's choice between the simulator's two devices.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace kgen::sim {

std::string environment(const char *name);

/// The absolute folders in a list such as PATH.
std::vector<std::filesystem::path> searchPath(const char *variable);

/// Throws a Refusal, with advice, if the device that KGEN_SIM_DEVICE names cannot work. The first
/// call that succeeds fixes the device for good.
void chooseDevice();

/// Otherwise the device is the CPU.
bool isBattlemage();

} // namespace kgen::sim
