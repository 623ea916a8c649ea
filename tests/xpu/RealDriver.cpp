// Makes every call that an engine would, for each kernel of a generated library, on whichever Level
// Zero driver is installed. It checks no result: Intel's driver computes nothing in simulation.
//   xpu_real_driver LIBRARY SYMBOL...
#include "examples/hybrid_decode/Gpu.h"
#include "kgen/kernel.h"

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <dlfcn.h>
#include <memory>
#include <span>

namespace {

constexpr int64_t tokens = 3, tableHeight = 4;

class Call {
public:
  Call(Gpu &gpu, const kgen_queue &queue, const kgen_kernel &kernel, const kgen_variant &variant)
      : gpu(gpu), queue(queue), kernel(kernel), variant(variant), args(kernel.args_size) {
    kgen_args_init(&kernel, args.data());
    set(0, tokens);
    for (int32_t index = 0; index < kernel.tensor_count; ++index)
      bind(index);
  }

  void run(const kgen_plan &plan) {
    size_t bytes = kgen_plan_workspace_size(&plan, tokens);
    set(kernel.workspace_offset, bytes ? gpu.onDevice<char>(bytes) : nullptr);
    set(kernel.workspace_offset + sizeof(void *), bytes);
    check(kgen_run_variant(&kernel, &variant, &plan, args.data(), &queue));
  }

private:
  template <class T>
  void set(size_t offset, T value) {
    std::memcpy(&args[offset], &value, sizeof(T));
  }

  void bind(int32_t index) {
    const kgen_tensor &tensor = kernel.tensors[index];
    if (tensor.extent == KGEN_SCALAR)
      return;
    int64_t rows = tensor.extent == KGEN_SHARED ? 1 : std::max(tokens, tableHeight);
    char *memory = gpu.onDevice<char>(rows * tensor.elements * kgen_type_size(tensor.type));
    set(tensor.offset, memory);
    if (tensor.extent == KGEN_TABLE)
      set(tensor.offset + sizeof(void *), tableHeight);
    if (tensor.role != KGEN_WEIGHT)
      return;
    size_t bytes = 0;
    kgen_packed packed{};
    check(kgen_packed_size(&kernel, index, KGEN_XPU, &bytes));
    check(kgen_pack_variant(&kernel, index, &variant, memory, gpu.onDevice<char>(bytes), bytes,
                            &packed, &queue));
    set(tensor.offset, packed);
  }

  Gpu &gpu;
  const kgen_queue &queue;
  const kgen_kernel &kernel;
  const kgen_variant &variant;
  std::vector<char> args;
};

/// Dense rows of some sizes are too narrow for a plan that needs aligned ones.
bool suits(const kgen_kernel &kernel, const kgen_plan &plan) {
  for (int32_t index = 0; plan.alignments && index < kernel.tensor_count; ++index) {
    const kgen_tensor &tensor = kernel.tensors[index];
    auto rowBytes = tensor.elements * static_cast<int64_t>(kgen_type_size(tensor.type));
    if (tensor.extent == KGEN_PER_TOKEN && rowBytes % std::max<int64_t>(plan.alignments[index], 1))
      return false;
  }
  return true;
}

void exercise(const kgen_kernel &kernel) {
  Gpu gpu;
  kgen_queue queue = {nullptr, gpu.list, nullptr, 0};
  check(kgen_xpu_open(gpu.context, gpu.device, &queue.device));
  std::shared_ptr<kgen_device> device(queue.device, kgen_device_close);
  const kgen_variant &variant = *kgen_find_variant(&kernel, KGEN_XPU, "portable");
  check(kgen_load_variant(&kernel, &variant, queue.device));

  Call call(gpu, queue, kernel, variant);
  int plans = 0;
  for (const kgen_plan &plan : std::span(variant.plans, variant.plan_count))
    if (suits(kernel, plan)) {
      call.run(plan);
      ++plans;
    }
  gpu.finish();
  std::printf("%s: %d plans accepted by %s\n", kernel.symbol, plans, gpu.name.c_str());
}

} // namespace

int main(int count, char **arguments) try {
  void *library = count > 2 ? dlopen(arguments[1], RTLD_NOW) : nullptr;
  if (!library)
    throw std::runtime_error(count > 2 ? dlerror() : "usage: xpu_real_driver LIBRARY SYMBOL...");
  for (std::string symbol : std::span(arguments + 2, count - 2)) {
    void *kernel = dlsym(library, (symbol += "_kernel").c_str());
    if (!kernel)
      throw std::runtime_error(dlerror());
    exercise(*static_cast<const kgen_kernel *>(kernel));
  }
  return 0;
} catch (const std::exception &error) {
  std::fprintf(stderr, "xpu_real_driver: %s\n", error.what());
  return dynamic_cast<const NoGpu *>(&error) ? 77 : 1;
}
