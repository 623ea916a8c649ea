// The simulator's second device. It has Intel's compiler make machine code for Battlemage, and
// executes that. Failures throw a Refusal.
#pragma once

#include "runtime/sim/Extensions.h"
#include "runtime/sim/Program.h"

#include <string_view>

namespace kgen::sim::xe2 {

void requireUsable();

std::unique_ptr<ModuleCode> loadSpirv(std::string_view spirv, const std::string &options);
std::unique_ptr<ModuleCode> loadNative(std::string_view binary);

/// While counting, launches run on one of the host's cores.
void startCounting();
Counts stopCounting();

} // namespace kgen::sim::xe2
