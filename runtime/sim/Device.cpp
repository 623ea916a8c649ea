// The one driver and its one device, and what they say of themselves.
#include "runtime/sim/Engine.h"
#include "runtime/sim/Graphs.h"
#include "runtime/sim/Settings.h"
#include "runtime/sim/xe2/Battlemage.h"
#include "runtime/sim/xe2/Board.h"

#include <cstdio>
#include <string_view>
#include <unistd.h>
#include <utility>

namespace kgen::sim {
namespace {

// Newer than the oldest headers that we build with.
constexpr size_t initDriversSlot = 1;
constexpr uint32_t gpuDriverFlag = 1;
struct DriverTypes {
  ze_structure_type_t stype;
  const void *pNext;
  uint32_t flags;
};

constexpr uint32_t intelVendorId = 0x8086;

template <class Handle>
Handle singleton() {
  static int object;
  return reinterpret_cast<Handle>(&object);
}

/// Answers a query for a list that has one element. True if the caller wants that element.
bool listOfOne(uint32_t *count, const void *elements) {
  bool wanted = elements && deref(count) > 0;
  deref(count) = 1;
  return wanted;
}

template <class Owner, class Element>
void emptyList(Owner, uint32_t *count, Element *) {
  deref(count) = 0;
}

template <class Owner, class Properties>
void noProperties(Owner, Properties *properties) {
  clearProperties(properties);
}

void init(ze_init_flags_t flags) {
  require(flags == 0 || flags & ZE_INIT_FLAG_GPU_ONLY, ZE_RESULT_ERROR_UNINITIALIZED, "");
  // Loaders ask several times, and the advice is worth printing once.
  static bool advised = false;
  try {
    chooseDevice();
  } catch (Refusal &refusal) {
    if (std::exchange(advised, true))
      refusal.text.clear();
    throw;
  }
}

void getDrivers(uint32_t *count, ze_driver_handle_t *drivers) {
  if (listOfOne(count, drivers))
    *drivers = singleton<ze_driver_handle_t>();
}

void initDrivers(uint32_t *count, ze_driver_handle_t *drivers, DriverTypes *types) {
  require(deref(types).flags & gpuDriverFlag, ZE_RESULT_ERROR_UNINITIALIZED, "");
  init(0);
  getDrivers(count, drivers);
}

void getApiVersion(ze_driver_handle_t, ze_api_version_t *version) {
  deref(version) = static_cast<ze_api_version_t>(ZE_MAKE_VERSION(1, 7));
}

void getDriverProperties(ze_driver_handle_t, ze_driver_properties_t *properties) {
  clearProperties(properties);
  properties->driverVersion = 1;
}

void countHandles(uint64_t *count) { deref(count) = liveHandles(); }

void startCounting(void *) {
  Unlocked unlocked;
  xe2::startCounting();
}

void stopCounting(void *, Counts *counts) {
  Unlocked unlocked;
  deref(counts) = xe2::stopCounting();
}

void getExtensionFunction(ze_driver_handle_t, const char *name, void **function) {
  std::string_view wanted = &deref(name);
  if (wanted == "kgenSimSetDeviceLost")
    deref(function) = reinterpret_cast<void *>(entry<setDeviceLost>);
  else if (wanted == "kgenSimCountHandles")
    deref(function) = reinterpret_cast<void *>(entry<countHandles>);
  else if (wanted == "kgenSimStartCounting" && isBattlemage())
    deref(function) = reinterpret_cast<void *>(entry<startCounting>);
  else if (wanted == "kgenSimStopCounting" && isBattlemage())
    deref(function) = reinterpret_cast<void *>(entry<stopCounting>);
  else if (void *found = findGraphFunction(wanted))
    deref(function) = found;
  else
    throw Refusal{ZE_RESULT_ERROR_INVALID_ARGUMENT, ""};
}

void getDevices(ze_driver_handle_t, uint32_t *count, ze_device_handle_t *devices) {
  if (listOfOne(count, devices))
    *devices = theDevice();
}

uint64_t memoryBytes() {
  return static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE);
}

void describeBattlemage(ze_device_properties_t &properties) {
  using namespace xe2::board;
  properties.deviceId = deviceId;
  properties.coreClockRate = megahertz;
  properties.numThreadsPerEU = threadsPerEngine;
  properties.numEUsPerSubslice = enginesPerCore;
  properties.numSubslicesPerSlice = coresPerSlice;
  properties.numSlices = slices;
  std::snprintf(properties.name, sizeof properties.name,
                "kgen simulator (Battlemage machine code, not a GPU)");
}

void getDeviceProperties(ze_device_handle_t, ze_device_properties_t *properties) {
  clearProperties(properties);
  describeGraphs(*properties);
  properties->type = ZE_DEVICE_TYPE_GPU;
  properties->vendorId = intelVendorId;
  properties->coreClockRate = 1000;
  properties->maxMemAllocSize = memoryBytes();
  properties->maxHardwareContexts = 1024;
  properties->numThreadsPerEU = properties->numEUsPerSubslice = 8;
  properties->physicalEUSimdWidth = 16;
  properties->numSubslicesPerSlice = std::max(1U, std::thread::hardware_concurrency());
  properties->numSlices = 1;
  // One tick is a nanosecond. Since 1.2, the field counts ticks per second.
  properties->timerResolution =
      properties->stype == ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES_1_2 ? 1'000'000'000 : 1;
  properties->timestampValidBits = properties->kernelTimestampValidBits = 64;
  std::snprintf(properties->name, sizeof properties->name, "kgen simulator (CPU, not a GPU)");
  if (isBattlemage())
    describeBattlemage(*properties);
}

void getComputeProperties(ze_device_handle_t, ze_device_compute_properties_t *properties) {
  clearProperties(properties);
  properties->maxTotalGroupSize = properties->maxGroupSizeX = properties->maxGroupSizeY =
      properties->maxGroupSizeZ = maxGroupSize;
  properties->maxGroupCountX = properties->maxGroupCountY = properties->maxGroupCountZ = UINT32_MAX;
  properties->maxSharedLocalMemory = maxLocalBytes;
  properties->numSubGroupSizes = 2;
  properties->subGroupSizes[0] = 16;
  properties->subGroupSizes[1] = 32;
}

void getModuleProperties(ze_device_handle_t, ze_device_module_properties_t *properties) {
  clearProperties(properties);
  properties->spirvVersionSupported = ZE_MAKE_VERSION(1, 4);
  properties->flags =
      ZE_DEVICE_MODULE_FLAG_FP16 | ZE_DEVICE_MODULE_FLAG_FP64 | ZE_DEVICE_MODULE_FLAG_INT64_ATOMICS;
  properties->fp16flags = properties->fp32flags = properties->fp64flags =
      ZE_DEVICE_FP_FLAG_DENORM | ZE_DEVICE_FP_FLAG_INF_NAN | ZE_DEVICE_FP_FLAG_ROUND_TO_NEAREST |
      ZE_DEVICE_FP_FLAG_FMA;
  properties->maxArgumentsSize = 2048;
  // ze_intel_device_module_dp_exp_properties_t: DP4A is 1, and DPAS is 2.
  struct DotProducts {
    uint32_t type;
    DotProducts *next;
    uint32_t flags;
  };
  for (auto *asked = static_cast<DotProducts *>(properties->pNext); asked; asked = asked->next)
    if (asked->type == 0x30013)
      asked->flags = isBattlemage() ? 3 : 1;
}

void getQueueGroups(ze_device_handle_t, uint32_t *count,
                    ze_command_queue_group_properties_t *groups) {
  if (!listOfOne(count, groups))
    return;
  groups->flags =
      ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE | ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COPY;
  groups->maxMemoryFillPatternSize = 128;
  groups->numQueues = 1;
}

void getMemories(ze_device_handle_t, uint32_t *count, ze_device_memory_properties_t *memories) {
  if (!listOfOne(count, memories))
    return;
  clearProperties(memories);
  memories->totalSize = memoryBytes();
}

void getMemoryAccess(ze_device_handle_t, ze_device_memory_access_properties_t *properties) {
  clearProperties(properties);
  properties->hostAllocCapabilities = properties->deviceAllocCapabilities =
      properties->sharedSingleDeviceAllocCapabilities =
          ZE_MEMORY_ACCESS_CAP_FLAG_RW | ZE_MEMORY_ACCESS_CAP_FLAG_ATOMIC;
}

void getTimestamps(ze_device_handle_t, uint64_t *host, uint64_t *device) {
  deref(host) = deref(device) = deviceNanoseconds();
}

ze_result_t getDeviceStatus(ze_device_handle_t) { return deviceStatus(); }

/// Intel's driver does not report a hang here.
void getContextStatus(ze_context_handle_t context) { lookUp<Context>(context); }

void createContext(ze_driver_handle_t, const ze_context_desc_t *, ze_context_handle_t *handle) {
  publish(std::make_shared<Context>(), handle);
}

void createContextOnDevices(ze_driver_handle_t driver, const ze_context_desc_t *description,
                            uint32_t, ze_device_handle_t *, ze_context_handle_t *handle) {
  createContext(driver, description, handle);
}

} // namespace

ze_device_handle_t theDevice() { return singleton<ze_device_handle_t>(); }

KGEN_SIM_TABLE(Global, global) {
  table.pfnInit = entry<init>;
  setNewerSlot(&table, initDriversSlot, version, 10, entry<initDrivers>);
}

KGEN_SIM_TABLE(Driver, driver) {
  table.pfnGet = entry<getDrivers>;
  table.pfnGetApiVersion = entry<getApiVersion>;
  table.pfnGetProperties = entry<getDriverProperties>;
  table.pfnGetIpcProperties = entry<noProperties<ze_driver_handle_t, ze_driver_ipc_properties_t>>;
  table.pfnGetExtensionProperties = entry<listExtensions>;
  table.pfnGetExtensionFunctionAddress = entry<getExtensionFunction>;
}

KGEN_SIM_TABLE(Device, device) {
  using Device = ze_device_handle_t;
  table.pfnGet = entry<getDevices>;
  table.pfnGetSubDevices = entry<emptyList<Device, Device>>;
  table.pfnGetProperties = entry<getDeviceProperties>;
  table.pfnGetComputeProperties = entry<getComputeProperties>;
  table.pfnGetModuleProperties = entry<getModuleProperties>;
  table.pfnGetCommandQueueGroupProperties = entry<getQueueGroups>;
  table.pfnGetMemoryProperties = entry<getMemories>;
  table.pfnGetMemoryAccessProperties = entry<getMemoryAccess>;
  table.pfnGetCacheProperties = entry<emptyList<Device, ze_device_cache_properties_t>>;
  table.pfnGetImageProperties = entry<noProperties<Device, ze_device_image_properties_t>>;
  table.pfnGetStatus = entry<getDeviceStatus>;
  table.pfnGetGlobalTimestamps = entry<getTimestamps>;
}

KGEN_SIM_TABLE(Context, context) {
  table.pfnCreate = entry<createContext>;
  table.pfnCreateEx = entry<createContextOnDevices>;
  table.pfnDestroy = entry<destroy<Context, ze_context_handle_t>>;
  table.pfnGetStatus = entry<getContextStatus>;
  acceptHint(table.pfnMakeMemoryResident);
  acceptHint(table.pfnEvictMemory);
}

} // namespace kgen::sim
