// What a launch costs the host, on top of the driver. The drivers are mocks that do nothing, and
// the cpu entries are replaced by empty ones, so each figure is the runtime's own work and a few
// calls.
#include "inkling_gate.h"
#include "telechat4_mhc.h"
#include "tests/runtime/CountAllocations.h"
#include "tests/runtime/cuda/MockCuda.h"
#include "tests/runtime/level_zero/MockLevelZero.h"

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <ctime>
#include <deque>

namespace {

constexpr double targetNanoseconds = 1000;

void check(kgen_status status) {
  if (status == KGEN_OK)
    return;
  std::fprintf(stderr, "error: %s\n", kgen_last_error());
  std::exit(1);
}

/// Of this thread, so that other programs do not count.
double cpuNanoseconds() {
  timespec time = {};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return static_cast<double>(time.tv_sec) * 1e9 + static_cast<double>(time.tv_nsec);
}

/// A copy of a kernel whose host entries return at once.
struct HollowKernel : kgen_kernel {
  explicit HollowKernel(const kgen_kernel &original)
      : kgen_kernel(original), ownVariants(variants, variants + variant_count) {
    variants = ownVariants.data();
    for (kgen_variant &variant : ownVariants) {
      auto &entries =
          ownEntries.emplace_back(variant.entries, variant.entries + variant.entry_count);
      for (kgen_entry &entry : entries)
        entry.function = [](const uint64_t *, int64_t, int64_t) {};
      variant.entries = entries.data();
    }
  }
  std::vector<kgen_variant> ownVariants;
  std::deque<std::vector<kgen_entry>> ownEntries;
};

/// Arguments for one token. Nothing reads the arrays, so any distinct addresses will do.
std::vector<char> argumentsFor(const kgen_kernel &kernel, const kgen_queue &queue) {
  constexpr size_t spacing = size_t{1} << 32;
  std::vector<char> args(kernel.args_size);
  kgen_args_init(&kernel, args.data());
  auto set = [&](size_t offset, auto value) { std::memcpy(&args[offset], &value, sizeof value); };
  auto address = [](size_t index) { return reinterpret_cast<char *>((index + 1) * 2 * spacing); };
  set(0, int64_t{1});
  for (int32_t index = 0; index < kernel.tensor_count; ++index) {
    const kgen_tensor &tensor = kernel.tensors[index];
    if (tensor.role == KGEN_WEIGHT) {
      kgen_packed packed;
      check(kgen_pack(&kernel, index, KGEN_AUTO, address(index), address(index) + spacing, spacing,
                      &packed, &queue));
      set(tensor.offset, packed);
    } else if (tensor.extent != KGEN_SCALAR) {
      set(tensor.offset, address(index));
    }
  }
  set(kernel.workspace_offset, address(kernel.tensor_count));
  set(kernel.workspace_offset + sizeof(void *), spacing);
  return args;
}

void measure(const kgen_kernel &original, kgen_device *device) {
  constexpr int calls = 20000, trials = 21;
  HollowKernel kernel(original);
  int stream = 0;
  kgen_queue queue = {device, &stream, nullptr, 0};
  if (device)
    check(kgen_load(&kernel, device));
  std::vector<char> args = argumentsFor(kernel, queue);

  std::vector<double> times(trials);
  long allocations = allocationsOf([&] {
    for (double &time : times) {
      double start = cpuNanoseconds();
      for (int call = 0; call < calls; ++call)
        check(kgen_run(&kernel, KGEN_AUTO, args.data(), &queue));
      time = cpuNanoseconds() - start;
    }
  });
  std::sort(times.begin(), times.end());
  kgen_run_info run = kgen_last_run();
  double perCall = times[trials / 2] / calls, perLaunch = perCall / run.plan->launch_count;
  std::printf("%-18s %-6s %8d %9.0f %10.0f %11ld  %s\n", kernel.name,
              kgen_target_name(run.variant->target), run.plan->launch_count, perCall, perLaunch,
              allocations, perLaunch < targetNanoseconds && allocations == 0 ? "met" : "MISSED");
  kgen_device_close(device);
}

} // namespace

int main() {
  mockCuda.recordsLaunches = false;
  mockLevelZero.recordsCommands = false;
  std::printf("%-18s %-6s %8s %9s %10s %11s  under 1 us\n", "kernel", "target", "launches",
              "ns a call", "ns a launch", "allocations");
  for (const kgen_kernel *kernel : {&inkling_gate_kernel, &telechat4_mhc_pre_kernel}) {
    kgen_device *device = nullptr;
    int handle = 0;
    measure(*kernel, nullptr);
    check(kgen_cuda_open_primary(0, &device));
    measure(*kernel, device);
    check(kgen_xpu_open(&handle, &handle, &device));
    measure(*kernel, device);
  }
}
