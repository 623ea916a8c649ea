// What running a kernel needs besides the runtime: a context, memory, a queue and a clock.
#pragma once

#include "runtime/include/kgen/runtime.h"
#include "tools/execute/Simulator.h"

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace kgen {

/// Throws the kind of error that a runtime status stands for, with kgen_last_error().
void check(kgen_status status);

struct PlatformInfo {
  std::string name;
  std::string details;
  bool simulated = false;
  bool estimatesTimes = false;
};

/// Methods throw on failure.
class Platform {
public:
  using Memory = std::unique_ptr<std::byte, std::function<void(std::byte *)>>;
  using Work = std::function<void()>;
  /// Runs recorded work, and gives the seconds that it took.
  using Recording = std::function<double()>;

  static constexpr size_t memoryAlignment = 256;

  Platform() = default;
  Platform(const Platform &) = delete;
  Platform &operator=(const Platform &) = delete;
  virtual ~Platform() = default;

  /// A new kgen_device on this platform's context, for the caller to close; null on the host.
  virtual kgen_device *openDevice() = 0;
  virtual kgen_queue queue(kgen_device *device) = 0;
  /// Waits for the queue.
  virtual void finish() = 0;

  virtual Memory allocate(size_t bytes) = 0;
  /// These wait for the copy.
  virtual void upload(std::byte *destination, const std::byte *source, size_t bytes) = 0;
  virtual void download(std::byte *destination, const std::byte *source, size_t bytes) = 0;

  /// `count` times the work that `enqueue` puts on the queue. Until the recording is destroyed, the
  /// queue is its alone.
  virtual Recording record(const Work &enqueue, int64_t count) = 0;
  virtual int64_t longestRecording() const = 0;
  /// Runs the work once, on an empty queue. Only for a platform that estimates its times.
  virtual ExecutionCounts count(const Work &enqueue);

  /// Within the platform's own memory, on the queue.
  virtual void enqueueCopy(std::byte *destination, const std::byte *source, size_t bytes) = 0;
  /// Below this, a copy shows its latency and not the bandwidth.
  virtual size_t shortestTimedCopy() const = 0;
  /// For a platform whose copies cannot be timed.
  virtual std::optional<double> statedBytesPerSecond() const { return std::nullopt; }
  virtual double multiplyAddsPerSecond() = 0;

  PlatformInfo info;
};

/// The seconds that one run of `enqueue` takes, in each of several trials, sorted.
std::vector<double> timeTrials(Platform &platform, const Platform::Work &enqueue, double seconds);

/// Wall time.
double secondsFor(const Platform::Work &work);

/// These throw UnavailableError if there is no such device. The lists are never empty.
std::unique_ptr<Platform> openHost(int threads);
std::unique_ptr<Platform> openCuda();
std::unique_ptr<Platform> openXpu(Simulator simulator);
std::vector<PlatformInfo> listCuda();
std::vector<PlatformInfo> listXpu(Simulator simulator);

} // namespace kgen
