#include "runtime/sim/Driver.h"

#include <cstdio>
#include <unordered_map>

namespace kgen::sim {
namespace {

// Never destroyed, like the rest of the driver's state: queues may still run while the process
// exits.
auto &handles() {
  static auto *table = new std::unordered_map<const void *, std::shared_ptr<Object>>;
  return *table;
}

} // namespace

void report(const std::string &text) { std::fprintf(stderr, "kgen simulator: %s\n", text.c_str()); }

std::mutex &driverMutex() {
  static auto *mutex = new std::mutex;
  return *mutex;
}

void addHandle(const std::shared_ptr<Object> &object) { handles().emplace(object.get(), object); }

std::shared_ptr<Object> findHandle(const void *handle) {
  auto found = handles().find(handle);
  return found == handles().end() ? nullptr : found->second;
}

void retire(Object &object, const char *kind) {
  if (object.inUse())
    throw Refusal{ZE_RESULT_ERROR_HANDLE_OBJECT_IN_USE,
                  std::string("this ") + kind +
                      " is still in use; synchronise before releasing it"};
  object.destroyed = true;
}

void removeHandle(Object &object, const char *kind) {
  retire(object, kind);
  handles().erase(&object);
}

uint64_t liveHandles() { return handles().size(); }

} // namespace kgen::sim

// Loaders up to 1.8 refuse a driver that lacks any table, even one that it leaves empty. The
// headers declare each with its own table type, so these take another name in C++.
#define EMPTY_TABLE(name)                                                                          \
  __attribute__((visibility("default"))) ze_result_t empty_##name(                                 \
      ze_api_version_t, void *) __asm__(#name "ProcAddrTable");                                    \
  ze_result_t empty_##name(ze_api_version_t, void *) { return ZE_RESULT_SUCCESS; }

// clang-format off
EMPTY_TABLE(zeGetImage) EMPTY_TABLE(zeGetPhysicalMem) EMPTY_TABLE(zeGetSampler)
EMPTY_TABLE(zeGetVirtualMem)
EMPTY_TABLE(zetGetCommandList) EMPTY_TABLE(zetGetContext) EMPTY_TABLE(zetGetDebug)
EMPTY_TABLE(zetGetDevice) EMPTY_TABLE(zetGetKernel) EMPTY_TABLE(zetGetMetric)
EMPTY_TABLE(zetGetMetricGroup) EMPTY_TABLE(zetGetMetricQuery) EMPTY_TABLE(zetGetMetricQueryPool)
EMPTY_TABLE(zetGetMetricStreamer) EMPTY_TABLE(zetGetModule) EMPTY_TABLE(zetGetTracerExp)
EMPTY_TABLE(zesGetDevice) EMPTY_TABLE(zesGetDiagnostics) EMPTY_TABLE(zesGetDriver)
EMPTY_TABLE(zesGetEngine) EMPTY_TABLE(zesGetFabricPort) EMPTY_TABLE(zesGetFan)
EMPTY_TABLE(zesGetFirmware) EMPTY_TABLE(zesGetFrequency) EMPTY_TABLE(zesGetLed)
EMPTY_TABLE(zesGetMemory) EMPTY_TABLE(zesGetPerformanceFactor) EMPTY_TABLE(zesGetPower)
EMPTY_TABLE(zesGetPsu) EMPTY_TABLE(zesGetRas) EMPTY_TABLE(zesGetScheduler)
EMPTY_TABLE(zesGetStandby) EMPTY_TABLE(zesGetTemperature)
    // clang-format on
