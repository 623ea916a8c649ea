// Every plan through SYCL, at once and in a graph. As in PyTorch, the GPUs share one context.
#include "kgen/sycl.hpp"
#include "tests/runtime/sycl/TestDevice.h"
#include "tests/xpu/EveryPlan.h"

using namespace kgen::test;

namespace {

class SyclEngine : public Engine {
public:
  explicit SyclEngine(const sycl::device &device) : gpu(device) {}

  char *allocate(size_t bytes) override { return gpu.allocate<char>(bytes); }

  const kgen_variant &load(const kgen_kernel &kernel) override {
    require(kernels.load(&kernel));
    return *kernels.variant(&kernel);
  }

  kgen_packed pack(const kgen_kernel &kernel, int32_t tensor, const void *source,
                   size_t bytes) override {
    kgen_packed packed{};
    require(kernels.pack(&kernel, tensor, source, allocate(bytes), bytes, &packed, gpu.queue));
    return packed;
  }

  void run(const kgen_kernel &kernel, const kgen_plan &plan, const void *args) override {
    auto enqueue = [&] { require(kernels.run(&kernel, args, gpu.queue, &plan)); };
    enqueue();
    std::function<void()> replay = gpu.record(enqueue);
    replay();
    finish();
  }

  void finish() override { gpu.queue.wait_and_throw(); }

  std::string describe(const kgen_variant &) override {
    sycl::device device = gpu.queue.get_device();
    return "name=" + device.get_info<sycl::info::device::name>() +
           "\tplatform=" + device.get_platform().get_info<sycl::info::platform::name>();
  }

private:
  TestDevice gpu;
  kgen::SyclDevice kernels{gpu.queue};
};

Engines openEveryGpu() {
  Engines engines;
  for (const sycl::device &device : sycl::device::get_devices())
    engines.push_back(std::make_unique<SyclEngine>(device));
  return engines;
}

} // namespace

int main(int count, char **arguments) {
  return runLibrary({arguments, arguments + count}, openEveryGpu);
}
