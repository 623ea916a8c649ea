// The first Level Zero GPU, or the simulator, in a context of our own.
#include "compiler/execute/Machine.h"
#include "runtime/level_zero/Session.h"
#include "support/Error.h"
#include "support/Files.h"

#ifdef KGEN_HAS_LEVEL_ZERO
#define KGEN_ZE(function, ...) check(runtime::checkLevelZero(api.function(__VA_ARGS__), #function))

namespace kgen {
namespace {

struct Gpu {
  ze_driver_handle_t driver;
  ze_device_handle_t device;
  ze_device_properties_t properties;

  uint32_t vectorEngines() const {
    return properties.numSlices * properties.numSubslicesPerSlice * properties.numEUsPerSubslice;
  }

  MachineInfo info() const {
    if (llvm::StringRef(properties.name).starts_with("kgen simulator"))
      return {properties.name, "simulated on the CPU", true};
    return {properties.name,
            fmt::format("device {:#06x}, {} vector engines, {} MHz", properties.deviceId,
                        vectorEngines(), properties.coreClockRate)};
  }
};

/// The loader reads its list of drivers once, when it is first used.
const runtime::LevelZero &openLoader(bool simulate) {
  static std::optional<bool> simulating;
  if (simulating.value_or(simulate) != simulate)
    throw UnavailableError("one process cannot use both the simulator and real xpu devices");
  if (simulate && !simulating) {
    std::filesystem::path driver = installedPath("lib/libkgen_sim.so");
    if (!std::filesystem::exists(driver))
      throw UnavailableError(
          fmt::format("the xpu simulator is not installed: there is no {}", driver.string()));
    setenv("ZE_ENABLE_ALT_DRIVERS", driver.c_str(), /*overwrite=*/1);
  }
  simulating = simulate;
  const runtime::LevelZero *api = runtime::levelZero();
  if (!api)
    throw UnavailableError(kgen_last_error());
  return *api;
}

std::vector<Gpu> findGpus(const runtime::LevelZero &api, bool simulate) {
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
        simulate ? "the xpu simulator did not start: it needs Intel's CPU OpenCL runtime"
                 : "Level Zero finds no Intel GPU; --simulate runs xpu kernels on the CPU instead");
  auto discrete = llvm::find_if(gpus, [](const Gpu &gpu) {
    return !(gpu.properties.flags & ZE_DEVICE_PROPERTY_FLAG_INTEGRATED);
  });
  if (discrete != gpus.end())
    std::rotate(gpus.begin(), discrete, discrete + 1);
  return gpus;
}

class XpuMachine final : public Machine {
public:
  explicit XpuMachine(bool simulate) : api(openLoader(simulate)), gpu(findGpus(api, simulate)[0]) {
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

  void enqueueCopy(std::byte *destination, const std::byte *source, size_t bytes) override {
    KGEN_ZE(zeCommandListAppendMemoryCopy, session->list, destination, source, bytes, nullptr, 0,
            nullptr);
    KGEN_ZE(zeCommandListAppendBarrier, session->list, nullptr, 0, nullptr);
  }
  size_t shortestTimedCopy() const override { return 4 << 20; }

  /// On a GPU, the bf16 matrix units' peak, from what the driver reports.
  double multiplyAddsPerSecond() override {
    if (info.simulated)
      return openHost(0)->multiplyAddsPerSecond();
    constexpr double perLaneAndClock = 8;
    return perLaneAndClock * gpu.properties.physicalEUSimdWidth * gpu.vectorEngines() *
           gpu.properties.coreClockRate * 1e6;
  }

private:
  const runtime::LevelZero &api;
  const Gpu gpu;
  std::shared_ptr<std::remove_pointer_t<ze_context_handle_t>> context;
  std::optional<runtime::XpuSession> session;
};

} // namespace

std::vector<MachineInfo> listXpu(bool simulate) {
  std::vector<MachineInfo> machines;
  for (const Gpu &gpu : findGpus(openLoader(simulate), simulate))
    machines.push_back(gpu.info());
  return machines;
}

std::unique_ptr<Machine> openXpu(bool simulate) { return std::make_unique<XpuMachine>(simulate); }

} // namespace kgen
#else
namespace kgen {

std::unique_ptr<Machine> openXpu(bool) {
  throw UnavailableError("this kgen was built without the Level Zero headers");
}
std::vector<MachineInfo> listXpu(bool simulate) { return {openXpu(simulate)->info}; }

} // namespace kgen
#endif
