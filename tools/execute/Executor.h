// Runs a compiled kernel inside this process, through the runtime that engines vendor.
#pragma once

#include "compiler/Artifact.h"
#include "compiler/tensors/Binding.h"
#include "tools/execute/Simulator.h"

#include <memory>
#include <optional>

namespace kgen {

struct DeviceOptions {
  /// For xpu. A process can use either one simulator or real devices.
  Simulator simulator = Simulator::None;
  int threads = 1; ///< For cpu. 0: one for each CPU.
};

/// What memory and arithmetic can sustain, as measured now.
struct DeviceRates {
  double bytesPerSecond = 0; ///< Read plus written, by a copy.
  /// Measured on a CPU. On a GPU, the matrix units' peak at the clock that the driver reports.
  double multiplyAddsPerSecond = 0;
};

struct DeviceInfo {
  Target target;
  std::string name;    ///< Empty if there is none.
  std::string details; ///< Features and sizes, or why the target cannot run here.
  bool available = false;
  bool simulated = false;
  bool estimatesTimes = false; ///< It counts what it executes, and has no clock.
};

/// At least one entry for each target. The first available one of a target is the one used.
std::vector<DeviceInfo> listDevices(const DeviceOptions &options = {});

class Platform;

/// One target's device, with its context, queue and threads. Any number of kernels can share it.
/// No thread of its own uses LLVM, so `compile` may fork while it is open.
class TargetDevice {
public:
  /// Throws UnavailableError, with the cause, if the target cannot run here.
  explicit TargetDevice(Target target, const DeviceOptions &options = {});

  const DeviceInfo &info() const { return description; }
  /// Copy bandwidth for `footprintBytes` of source and destination together, so that data which
  /// fits a cache is held to that cache's speed. Takes some tens of milliseconds.
  DeviceRates measureRates(int64_t footprintBytes) const;
  /// The larger of least bytes over bandwidth and operations over rate.
  double floorMicroseconds(const CompiledKernel &kernel, int64_t tokens) const;

private:
  friend class Executor;
  std::shared_ptr<Platform> platform;
  DeviceInfo description;
};

struct RunOptions {
  /// An index into the variant's plans. Its alignments must hold: see Executor::canRun.
  std::optional<size_t> plan;
  /// Elements between the rows of each per-token tensor, and along every axis but the last of a
  /// strided one. They hold NaN or -1, and must not change.
  int64_t rowPadding = 0;
  /// Elements by which each tensor starts after an aligned address.
  int64_t misalignment = 0;
  /// Fills the outputs and the workspace with NaN or -1 first, and surrounds every buffer with the
  /// same. Throws InternalError if a fence, a row's padding or an input changes.
  bool guard = false;
  /// Lays each strided tensor out with its first axis fastest, and gaps between all elements.
  bool transposes = false;
};

class Executor {
public:
  /// Loads the variant of that name, or else the one that an engine would get on this device.
  /// Throws UnavailableError if it cannot run here, and InternalError if it should load and does
  /// not. `kernel`, which may be one case of a family, must outlive the executor.
  Executor(const CompiledKernel &kernel, const TargetDevice &device, llvm::StringRef variant = "");
  Executor(Executor &&) noexcept;
  Executor &operator=(Executor &&) noexcept;
  ~Executor();

  const Variant &variant() const;
  /// Whether the layout that `options` asks for has the alignments of the plan it forces.
  bool canRun(const KernelInputs &inputs, const RunOptions &options) const;

  /// Packs the weights, runs once, and gives each `out` and `inout`. Leaves `inputs` as they are.
  /// With default options, cpu and ref read them in place.
  TensorMap run(const KernelInputs &inputs, const RunOptions &options = {});

  /// The median time of a call, repeated back to back for about `seconds`. Packing and transfers
  /// are left out. On cuda it is device time, from replaying a graph of calls.
  double microseconds(const KernelInputs &inputs, const RunOptions &options = {},
                      double seconds = 0.2);
  /// Of one call, on a device that estimates its times. There, microseconds() gives the estimate.
  ExecutionCounts count(const KernelInputs &inputs, const RunOptions &options = {});

  /// The index of the plan that the latest run or timing used; none if it had no tokens.
  std::optional<size_t> lastPlan() const;

private:
  struct State;
  std::unique_ptr<State> state;
};

} // namespace kgen
