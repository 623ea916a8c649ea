// Opening, listing and measuring devices.
#include "compiler/support/Error.h"
#include "tools/execute/Executor.h"
#include "tools/execute/HostCode.h"
#include "tools/execute/Platform.h"

#include <chrono>

namespace kgen {
namespace {

std::unique_ptr<Platform> openPlatform(Target target, const DeviceOptions &options) {
  if (target == Target::Xpu)
    return openXpu(options.simulator);
  if (target == Target::Cuda)
    return openCuda();
  if (target == Target::Cpu)
    return openHost(options.threads);
  std::unique_ptr<Platform> platform = openHost(1);
  platform->info.details = "compiled by " + findCxxCompiler();
  return platform;
}

DeviceInfo infoOf(Target target, const PlatformInfo &info) {
  return {target, info.name, info.details, true, info.simulated, info.estimatesTimes};
}

} // namespace

void check(kgen_status status) {
  switch (status) {
  case KGEN_OK:
    return;
  case KGEN_ERROR_UNAVAILABLE:
    throw UnavailableError(kgen_last_error());
  case KGEN_ERROR_ARGUMENT:
  case KGEN_ERROR_RESOURCES:
    throw InputError(kgen_last_error());
  default:
    bug(kgen_last_error());
  }
}

ExecutionCounts Platform::count(const Work &) { bug(info.name + " counts nothing"); }

double secondsFor(const Platform::Work &work) {
  auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

std::vector<double> timeTrials(Platform &platform, const Platform::Work &enqueue, double seconds) {
  constexpr size_t fewestTrials = 3, usualTrials = 25, mostTrials = 200;
  constexpr double shortestRun = 1e-8;
  double once = 0;
  {
    Platform::Recording single = platform.record(enqueue, 1);
    single(); // Warms caches and clocks.
    once = std::max(single(), shortestRun);
  }
  auto count = std::clamp<int64_t>(seconds / usualTrials / once, 1, platform.longestRecording());
  Platform::Recording batch = platform.record(enqueue, count);
  std::vector<double> trials;
  for (double spent = 0;
       trials.size() < fewestTrials || (spent < seconds && trials.size() < mostTrials);)
    spent += secondsFor([&] { trials.push_back(batch() / static_cast<double>(count)); });
  llvm::sort(trials);
  return trials;
}

std::vector<DeviceInfo> listDevices(const DeviceOptions &options) {
  std::vector<DeviceInfo> devices;
  for (Target target : {Target::Xpu, Target::Cpu, Target::Cuda, Target::Ref}) {
    try {
      for (const PlatformInfo &info : target == Target::Xpu ? listXpu(options.simulator)
                                      : target == Target::Cuda
                                          ? listCuda()
                                          : std::vector{openPlatform(target, options)->info})
        devices.push_back(infoOf(target, info));
    } catch (const UnavailableError &error) {
      devices.push_back({target, "", error.what()});
    }
  }
  return devices;
}

TargetDevice::TargetDevice(Target target, const DeviceOptions &options)
    : platform(openPlatform(target, options)), description(infoOf(target, platform->info)) {}

DeviceRates TargetDevice::measureRates(int64_t footprintBytes) const {
  if (std::optional<double> stated = platform->statedBytesPerSecond())
    return {*stated, platform->multiplyAddsPerSecond()};
  constexpr size_t longestCopy = size_t{256} << 20; // With its source, it outgrows any cache.
  size_t bytes =
      std::min(std::max<size_t>(footprintBytes / 2, platform->shortestTimedCopy()), longestCopy);
  Platform::Memory source = platform->allocate(bytes), destination = platform->allocate(bytes);
  // Pages that were never written would all be one page of zeros.
  std::vector<std::byte> pattern(std::min<size_t>(bytes, 16 << 20));
  for (auto [index, byte] : llvm::enumerate(pattern))
    byte = static_cast<std::byte>(index * 2654435761U >> 13);
  for (size_t done = 0; done < bytes; done += pattern.size())
    platform->upload(source.get() + done, pattern.data(), std::min(pattern.size(), bytes - done));

  auto copy = [&] { platform->enqueueCopy(destination.get(), source.get(), bytes); };
  double fastest = timeTrials(*platform, copy, 0.03).front();
  return {2.0 * static_cast<double>(bytes) / fastest, platform->multiplyAddsPerSecond()};
}

double TargetDevice::floorMicroseconds(const CompiledKernel &kernel, int64_t tokens) const {
  if (tokens == 0)
    return 0;
  int64_t bytes = kernel.leastBytesPerToken * tokens + kernel.leastSharedBytes;
  DeviceRates rates = measureRates(bytes);
  double operations =
      static_cast<double>(kernel.multiplyAddsPerToken) * static_cast<double>(tokens);
  return 1e6 * std::max(static_cast<double>(bytes) / rates.bytesPerSecond,
                        operations / rates.multiplyAddsPerSecond);
}

} // namespace kgen
