// The first Level Zero GPU, or the simulator, in a context of our own.
#include "compiler/support/Error.h"
#include "runtime/core/SharedLibrary.h"
#include "runtime/level_zero/Session.h"
#include "runtime/sim/Extensions.h"
#include "tools/execute/Platform.h"

#ifdef KGEN_HAS_LEVEL_ZERO
#define KGEN_ZE(function, ...) check(runtime::checkLevelZero(api.function(__VA_ARGS__), #function))

namespace kgen {
namespace {

using namespace runtime::level_zero;

struct Gpu {
  ze_driver_handle_t driver;
  ze_device_handle_t device;
  ze_device_properties_t properties;

  uint32_t vectorEngines() const {
    return properties.numSlices * properties.numSubslicesPerSlice * properties.numEUsPerSubslice;
  }

  /// Such as 1.6.33578. The runtime has no use for this call, so its table lacks it.
  std::string driverVersion() const {
    struct {
      int32_t stype = 1;
      void *next = nullptr;
      uint8_t uuid[16] = {};
      uint32_t version = 0;
    } own;
    int32_t (*ask)(ze_driver_handle_t, void *) = nullptr;
    if (!runtime::SharedLibrary("libze_loader.so.1", "Level Zero")
             .find(ask, "zeDriverGetProperties") ||
        ask(driver, &own) != 0)
      return "unknown";
    return fmt::format("{}.{}.{}", own.version >> 24U, (own.version >> 16U) & 0xffU,
                       own.version & 0xffffU);
  }

  PlatformInfo info() const {
    if (llvm::StringRef(properties.name).starts_with("kgen simulator (Battlemage"))
      return {properties.name, "an Arc Pro B60's machine code, executed on the CPU", true, true};
    if (llvm::StringRef(properties.name).starts_with("kgen simulator"))
      return {properties.name, "simulated on the CPU", true};
    return {properties.name,
            fmt::format("device {:#06x}, {} vector engines, {} MHz, driver {}", properties.deviceId,
                        vectorEngines(), properties.coreClockRate, driverVersion())};
  }
};

/// The loader reads its list of drivers once, when it is first used.
const runtime::LevelZero &openLoader(Simulator simulator) {
  static std::optional<Simulator> chosen;
  if (chosen.value_or(simulator) != simulator)
    throw UnavailableError("one process can use either one simulator or real xpu devices");
  if (simulator != Simulator::None && !chosen)
    installSimulator(simulator);
  chosen = simulator;
  const runtime::LevelZero *api = runtime::levelZero();
  if (!api)
    throw UnavailableError(kgen_last_error());
  return *api;
}

std::vector<Gpu> findGpus(const runtime::LevelZero &api, Simulator simulator) {
  static const ze_result_t started = api.zeInit(ZE_INIT_FLAG_GPU_ONLY);
  uint32_t count = 0;
  if (started == ZE_RESULT_SUCCESS)
    KGEN_ZE(zeDriverGet, &count, nullptr);
  std::vector<ze_driver_handle_t> drivers(count);
  if (count > 0)
    KGEN_ZE(zeDriverGet, &count, drivers.data());

  std::vector<Gpu> gpus;
  for (ze_driver_handle_t driver : drivers) {
    count = 0;
    KGEN_ZE(zeDeviceGet, driver, &count, nullptr);
    std::vector<ze_device_handle_t> devices(count);
    KGEN_ZE(zeDeviceGet, driver, &count, devices.data());
    for (ze_device_handle_t device : devices) {
      Gpu gpu = {driver, device, {}};
      gpu.properties.stype = ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES;
      KGEN_ZE(zeDeviceGetProperties, device, &gpu.properties);
      if (gpu.properties.type == ZE_DEVICE_TYPE_GPU)
        gpus.push_back(gpu);
    }
  }
  if (gpus.empty())
    throw UnavailableError(
        simulator != Simulator::None
            ? "the Level Zero loader did not start the xpu simulator"
            : "Level Zero finds no Intel GPU; --simulate runs xpu kernels on the CPU instead");
  auto discrete = llvm::find_if(gpus, [](const Gpu &gpu) {
    return !(gpu.properties.flags & ZE_DEVICE_PROPERTY_FLAG_INTEGRATED);
  });
  if (discrete != gpus.end())
    std::rotate(gpus.begin(), discrete, discrete + 1);
  return gpus;
}

class XpuPlatform final : public Platform {
public:
  explicit XpuPlatform(Simulator simulator)
      : api(openLoader(simulator)), gpu(findGpus(api, simulator)[0]) {
    info = gpu.info();
    ze_context_desc_t description = {ZE_STRUCTURE_TYPE_CONTEXT_DESC, nullptr, 0};
    ze_context_handle_t made = nullptr;
    KGEN_ZE(zeContextCreate, gpu.driver, &description, &made);
    context.reset(made, api.zeContextDestroy);
    session.emplace(runtime::XpuContext{api, made, gpu.device});
    check(session->open());
  }

  kgen_device *openDevice() override {
    kgen_device *opened = nullptr;
    check(kgen_xpu_open(context.get(), gpu.device, &opened));
    return opened;
  }
  kgen_queue queue(kgen_device *opened) override { return {opened, session->list, nullptr, 0}; }
  void finish() override { check(session->finish()); }

  Memory allocate(size_t bytes) override {
    ze_relaxed_allocation_limits_exp_desc_t anySize = {
        ZE_STRUCTURE_TYPE_RELAXED_ALLOCATION_LIMITS_EXP_DESC, nullptr,
        ZE_RELAXED_ALLOCATION_LIMITS_EXP_FLAG_MAX_SIZE};
    ze_device_mem_alloc_desc_t description = {
        ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC,
        bytes > gpu.properties.maxMemAllocSize ? &anySize : nullptr, 0, 0};
    void *memory = nullptr;
    KGEN_ZE(zeMemAllocDevice, context.get(), &description, bytes, memoryAlignment, gpu.device,
            &memory);
    return {static_cast<std::byte *>(memory),
            [this](std::byte *data) { api.zeMemFree(context.get(), data); }};
  }
  void upload(std::byte *destination, const std::byte *source, size_t bytes) override {
    enqueueCopy(destination, source, bytes);
    finish();
  }
  void download(std::byte *destination, const std::byte *source, size_t bytes) override {
    upload(destination, source, bytes);
  }

  Recording record(const Work &enqueue, int64_t count) override {
    std::shared_ptr<void> reset(nullptr, [this](void *) { api.zeCommandListReset(session->list); });
    for (int64_t i = 0; i < count; ++i)
      enqueue();
    KGEN_ZE(zeCommandListClose, session->list);
    return [this, reset] { return secondsFor([&] { check(session->execute()); }); };
  }
  int64_t longestRecording() const override { return 1000; }

  ExecutionCounts count(const Work &enqueue) override {
    auto start = extension<sim::StartCounting>("kgenSimStartCounting");
    auto stop = extension<sim::StopCounting>("kgenSimStopCounting");
    check(runtime::checkLevelZero(start(gpu.device), "kgenSimStartCounting"));
    enqueue();
    finish();
    sim::Counts counts = {};
    check(runtime::checkLevelZero(stop(gpu.device, &counts), "kgenSimStopCounting"));
    return {static_cast<int64_t>(counts.instructions), static_cast<int64_t>(counts.messages),
            static_cast<int64_t>(counts.dramBytes), counts.estimatedMicroseconds};
  }

  void enqueueCopy(std::byte *destination, const std::byte *source, size_t bytes) override {
    KGEN_ZE(zeCommandListAppendMemoryCopy, session->list, destination, source, bytes, nullptr, 0,
            nullptr);
    KGEN_ZE(zeCommandListAppendBarrier, session->list, nullptr, 0, nullptr);
  }
  size_t shortestTimedCopy() const override { return 4 << 20; }
  std::optional<double> statedBytesPerSecond() const override {
    constexpr double arcProB60 = 456e9;
    return info.estimatesTimes ? std::optional(arcProB60) : std::nullopt;
  }

  /// On a GPU, the bf16 matrix units' peak, from what the driver reports.
  double multiplyAddsPerSecond() override {
    if (info.simulated && !info.estimatesTimes)
      return openHost(0)->multiplyAddsPerSecond();
    constexpr double perLaneAndClock = 8;
    return perLaneAndClock * gpu.properties.physicalEUSimdWidth * gpu.vectorEngines() *
           gpu.properties.coreClockRate * 1e6;
  }

private:
  template <class Function>
  Function extension(const char *name) const {
    void *function = nullptr;
    check(runtime::checkLevelZero(
        api.zeDriverGetExtensionFunctionAddress(gpu.driver, name, &function), name));
    return reinterpret_cast<Function>(function);
  }

  const runtime::LevelZero &api;
  const Gpu gpu;
  std::shared_ptr<std::remove_pointer_t<ze_context_handle_t>> context;
  std::optional<runtime::XpuSession> session;
};

} // namespace

std::vector<PlatformInfo> listXpu(Simulator simulator) {
  std::vector<PlatformInfo> platforms;
  for (const Gpu &gpu : findGpus(openLoader(simulator), simulator))
    platforms.push_back(gpu.info());
  return platforms;
}

std::unique_ptr<Platform> openXpu(Simulator simulator) {
  return std::make_unique<XpuPlatform>(simulator);
}

} // namespace kgen
#else
namespace kgen {

std::unique_ptr<Platform> openXpu(Simulator) {
  throw UnavailableError("this kgen was built with KGEN_NO_XPU");
}
std::vector<PlatformInfo> listXpu(Simulator simulator) { return {openXpu(simulator)->info}; }

} // namespace kgen
#endif
