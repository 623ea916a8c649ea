#include "Xpu.h"

#include <cstdio>

#ifdef SIMULATOR
#include "examples/level_zero/Gpu.h"
#include "runtime/sim/Extensions.h"

#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

namespace {

class Xpu : public Place {
public:
  Xpu() {
    target = KGEN_XPU;
    queue.stream = gpu.list;
    description = gpu.name();
    check(kgen_xpu_open(gpu.context, gpu.device, &queue.device));
  }
  ~Xpu() override { kgen_device_close(queue.device); }

  void *allocate(size_t bytes) override { return gpu.allocate(bytes); }
  void copy(void *to, const void *from, size_t bytes) override { gpu.copy(to, from, bytes); }
  void load(const kgen_kernel &kernel) override { check(kgen_load(&kernel, queue.device)); }

  double microsecondsOf(const Work &call) override {
    return medianMicroseconds([&] {
             for (int repeat = 0; repeat < callsInSubmission; ++repeat)
               call();
             gpu.finish();
           }) /
           callsInSubmission;
  }

protected:
  Gpu gpu;
  int callsInSubmission = 200;
};

class SimulatedSpirv final : public Xpu {
public:
  SimulatedSpirv() {
    description = "SPIR-V, simulated on the CPU";
    callsInSubmission = 1;
  }
};

class SimulatedBattlemage final : public Xpu {
public:
  SimulatedBattlemage() { description = "Battlemage machine code, simulated; estimated time"; }

  /// By name, so that a dpas variant which fails its check is an error and not a fallback.
  void load(const kgen_kernel &kernel) override {
    if (const kgen_variant *matrix = kgen_find_variant(&kernel, KGEN_XPU, "dpas"))
      check(kgen_load_variant(&kernel, matrix, queue.device));
    Xpu::load(kernel);
  }

  double microsecondsOf(const Work &call) override {
    kgen::sim::Counts counts = {};
    auto start = extension<kgen::sim::StartCounting>("kgenSimStartCounting");
    auto stop = extension<kgen::sim::StopCounting>("kgenSimStopCounting");
    ZE(static_cast<ze_result_t>(start(gpu.device)));
    call();
    gpu.finish();
    ZE(static_cast<ze_result_t>(stop(gpu.device, &counts)));
    return counts.estimatedMicroseconds;
  }

private:
  template <class Function>
  Function extension(const char *name) const {
    void *function = nullptr;
    ZE(zeDriverGetExtensionFunctionAddress(gpu.driver, name, &function));
    return reinterpret_cast<Function>(function);
  }
};

/// The loader and the simulator each read their settings only once, so a child process asks.
bool holdsInChild(const std::function<bool()> &question) {
  std::fflush(stdout);
  pid_t child = fork();
  if (child == 0) {
    bool answer = question();
    std::fflush(stdout);
    _exit(answer ? 0 : 1);
  }
  int status = 1;
  return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

bool trySimulator(const char *device, const char *title) {
  setenv("ZE_ENABLE_ALT_DRIVERS", SIMULATOR, /*overwrite=*/1);
  setenv("KGEN_SIM_DEVICE", device, /*overwrite=*/1);
  return holdsInChild([&] {
    void *library = dlopen(SIMULATOR, RTLD_NOW);
    void *whyUnusable = library ? dlsym(library, "kgenSimWhyUnusable") : nullptr;
    const char *cause =
        whyUnusable ? reinterpret_cast<const char *(*)()>(whyUnusable)() : dlerror();
    if (cause)
      std::printf("The simulator cannot run %s: %s\n", title, cause);
    return !cause;
  });
}

} // namespace

std::unique_ptr<Place> openXpu(const std::string &simulator) {
  if (simulator.empty()) {
    if (holdsInChild([] { return Gpu::exists() && Gpu().name().rfind("kgen simulator", 0) != 0; }))
      return std::make_unique<Xpu>();
    std::puts("There is no Intel GPU here.");
  }
  if (simulator != "cpu" && trySimulator("bmg", "Battlemage's machine code")) {
    std::puts("xpu runs through Level Zero on kgen's simulator, as the machine code that Intel's\n"
              "compiler makes for Battlemage. Its times are estimates for an Arc Pro B60.");
    return std::make_unique<SimulatedBattlemage>();
  }
  if (simulator != "bmg" && trySimulator("cpu", "SPIR-V")) {
    std::puts("xpu runs through Level Zero on kgen's simulator, as SPIR-V compiled for the CPU,\n"
              "without dpas. Its times say nothing about a GPU's.");
    return std::make_unique<SimulatedSpirv>();
  }
  return nullptr;
}
#else
std::unique_ptr<Place> openXpu(const std::string &) {
  std::puts("This was built without Level Zero.");
  return nullptr;
}
#endif
