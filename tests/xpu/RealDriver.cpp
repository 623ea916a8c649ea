// Every plan through Level Zero, with a context for each GPU.
#include "examples/hybrid_decode/Gpu.h"
#include "tests/xpu/EveryPlan.h"

using namespace kgen::test;

namespace {

class LevelZeroEngine : public Engine {
public:
  explicit LevelZeroEngine(uint32_t index) : gpu(index) {
    check(kgen_xpu_open(gpu.context, gpu.device, &queue.device));
  }
  ~LevelZeroEngine() override { kgen_device_close(queue.device); }

  char *allocate(size_t bytes) override { return gpu.onDevice<char>(bytes); }

  const kgen_variant &load(const kgen_kernel &kernel) override {
    check(kgen_load(&kernel, queue.device));
    check(kgen_choose(&kernel, KGEN_XPU, &queue, &chosen));
    return *chosen;
  }

  kgen_packed pack(const kgen_kernel &kernel, int32_t tensor, const void *source,
                   size_t bytes) override {
    kgen_packed packed{};
    check(kgen_pack(&kernel, tensor, KGEN_XPU, source, allocate(bytes), bytes, &packed, &queue));
    return packed;
  }

  void run(const kgen_kernel &kernel, const kgen_plan &plan, const void *args) override {
    check(kgen_run_variant(&kernel, chosen, &plan, args, &queue));
  }

  void finish() override { gpu.finish(); }

  std::string describe(const kgen_variant &loaded) override {
    auto *module = static_cast<ze_module_handle_t>(kgen_module_handle(&loaded, queue.device));
    return "name=" + gpu.name + "\tbinary=" + originOf(module, loaded) +
           "\tspill_bytes=" + std::to_string(spillBytes(module, loaded));
  }

private:
  /// The device whose native binary the module holds, or else "compiled".
  static std::string originOf(ze_module_handle_t module, const kgen_variant &variant) {
    size_t size = 0;
    check(zeModuleGetNativeBinary(module, &size, nullptr));
    std::vector<uint8_t> held(size);
    check(zeModuleGetNativeBinary(module, &size, held.data()));
    for (const kgen_binary &native : std::span(variant.natives, variant.native_count))
      if (std::ranges::equal(held,
                             std::span(static_cast<const uint8_t *>(native.data), native.size)))
        return native.device;
    return "compiled";
  }

  static uint32_t spillBytes(ze_module_handle_t module, const kgen_variant &variant) {
    uint32_t bytes = 0;
    for (const kgen_entry &entry : std::span(variant.entries, variant.entry_count)) {
      ze_kernel_desc_t description{ZE_STRUCTURE_TYPE_KERNEL_DESC, nullptr, 0, entry.name};
      ze_kernel_handle_t kernel = nullptr;
      check(zeKernelCreate(module, &description, &kernel));
      ze_kernel_properties_t properties{};
      properties.stype = ZE_STRUCTURE_TYPE_KERNEL_PROPERTIES;
      check(zeKernelGetProperties(kernel, &properties));
      check(zeKernelDestroy(kernel));
      bytes += properties.spillMemSize;
    }
    return bytes;
  }

  Gpu gpu;
  kgen_queue queue = {nullptr, gpu.list, nullptr, 0};
  const kgen_variant *chosen = nullptr;
};

Engines openEveryGpu() {
  Engines engines;
  for (uint32_t index = 0; index < Gpu::find().devices.size(); ++index)
    engines.push_back(std::make_unique<LevelZeroEngine>(index));
  return engines;
}

} // namespace

int main(int count, char **arguments) {
  return runLibrary({arguments, arguments + count}, openEveryGpu);
}
