// Graphs that are captured from one immediate list, and the host functions that they can hold.
#pragma once

#include "runtime/sim/Driver.h"

#include <string_view>

namespace kgen::sim {

/// The entry point of that name, or null.
void *findGraphFunction(std::string_view name);

/// zeDriverGetExtensionProperties: graphs are the only extension.
void listExtensions(ze_driver_handle_t, uint32_t *count, ze_driver_extension_properties_t *list);

/// Answers the question about graphs, if the device's properties have one chained to them.
void describeGraphs(const ze_device_properties_t &properties);

/// Sets the slots that spec 1.17 has for the bridge's two functions.
void addGraphSlots(ze_command_list_dditable_t &table, ze_api_version_t loader);

} // namespace kgen::sim
