// Makes every call that an engine would, for each kernel of a generated library, on each GPU. It
// checks no result: Intel's driver computes nothing in simulation. The programs take
//   LIBRARY SYMBOL...
// and print a line of tab-separated NAME=VALUE fields for each variant that they ran.
#pragma once

#include "kgen/kernel.h"

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <deque>
#include <dlfcn.h>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace kgen::test {

inline void require(kgen_status status) {
  if (status != KGEN_OK)
    throw std::runtime_error(kgen_last_error());
}

/// One GPU, and an engine's way of reaching it.
class Engine {
public:
  virtual ~Engine() = default;
  virtual char *allocate(size_t bytes) = 0;
  /// Returns the variant that the runtime chose.
  virtual const kgen_variant &load(const kgen_kernel &kernel) = 0;
  virtual kgen_packed pack(const kgen_kernel &kernel, int32_t tensor, const void *source,
                           size_t bytes) = 0;
  virtual void run(const kgen_kernel &kernel, const kgen_plan &plan, const void *args) = 0;
  virtual void finish() = 0;
  /// More fields for the line.
  virtual std::string describe(const kgen_variant &loaded) = 0;
};

using Engines = std::vector<std::unique_ptr<Engine>>;

class Call {
public:
  Call(Engine &engine, const kgen_kernel &kernel)
      : engine(engine), kernel(kernel), args(kernel.args_size) {
    kgen_args_init(&kernel, args.data());
    set(0, tokens);
    for (int32_t index = 0; index < kernel.tensor_count; ++index)
      bind(index);
  }

  /// Dense rows of some sizes are too narrow for a plan that needs aligned ones.
  bool suits(const kgen_plan &plan) const {
    for (int32_t index = 0; plan.alignments && index < kernel.tensor_count; ++index) {
      const kgen_tensor &tensor = kernel.tensors[index];
      auto rowBytes = tensor.elements * static_cast<int64_t>(kgen_type_size(tensor.type));
      if (tensor.extent == KGEN_PER_TOKEN &&
          rowBytes % std::max<int64_t>(plan.alignments[index], 1))
        return false;
    }
    return true;
  }

  void run(const kgen_plan &plan) {
    size_t bytes = kgen_plan_workspace_size(&plan, tokens);
    set(kernel.workspace_offset, bytes ? engine.allocate(bytes) : nullptr);
    set(kernel.workspace_offset + sizeof(void *), bytes);
    engine.run(kernel, plan, args.data());
  }

private:
  static constexpr int64_t tokens = 3, tableHeight = 4;

  template <class T>
  void set(size_t offset, T value) {
    std::memcpy(&args[offset], &value, sizeof(T));
  }

  void bind(int32_t index) {
    const kgen_tensor &tensor = kernel.tensors[index];
    if (tensor.extent == KGEN_SCALAR)
      return;
    int64_t rows = tensor.extent == KGEN_SHARED ? 1 : std::max(tokens, tableHeight);
    char *memory = engine.allocate(rows * tensor.elements * kgen_type_size(tensor.type));
    set(tensor.offset, memory);
    if (tensor.extent == KGEN_TABLE)
      set(tensor.offset + sizeof(void *), tableHeight);
    if (tensor.role != KGEN_WEIGHT)
      return;
    size_t bytes = 0;
    require(kgen_packed_size(&kernel, index, KGEN_XPU, &bytes));
    set(tensor.offset, engine.pack(kernel, index, memory, bytes));
  }

  Engine &engine;
  const kgen_kernel &kernel;
  std::vector<char> args;
};

/// A kernel whose only variant is `dpas`, without the check that no simulated GPU can pass.
struct UncheckedDpas {
  explicit UncheckedDpas(const kgen_kernel &original)
      : variant(*kgen_find_variant(&original, KGEN_XPU, "dpas")), kernel(original) {
    variant.requirement = 0;
    kernel.variants = &variant;
    kernel.variant_count = 1;
  }
  kgen_variant variant;
  kgen_kernel kernel;
};

/// Returns the notices that loading raised.
inline std::string runEveryPlan(Engine &engine, size_t gpu, const kgen_kernel &kernel) {
  static std::string raised;
  kgen_set_notice_handler([](void *, const char *text) { raised += text; }, nullptr);
  const kgen_variant &variant = engine.load(kernel);
  std::string notices = std::exchange(raised, {});
  Call call(engine, kernel);
  int plans = 0;
  for (const kgen_plan &plan : std::span(variant.plans, variant.plan_count))
    if (call.suits(plan)) {
      call.run(plan);
      ++plans;
    }
  engine.finish();
  std::string shown = notices;
  std::ranges::replace(shown, '\n', ' ');
  std::printf("kernel=%s\tgpu=%zu\tvariant=%s\tplans=%d\tnotices=%s\t%s\n", kernel.symbol, gpu,
              variant.name, plans, shown.c_str(), engine.describe(variant).c_str());
  return notices;
}

inline int runLibrary(std::span<char *> arguments, Engines (*open)()) try {
  void *library = arguments.size() > 2 ? dlopen(arguments[1], RTLD_NOW) : nullptr;
  if (!library)
    throw std::runtime_error(arguments.size() > 2 ? dlerror() : "expected LIBRARY SYMBOL...");
  std::deque<UncheckedDpas> copies;
  Engines engines = open();
  for (std::string symbol : arguments.subspan(2)) {
    const auto *kernel =
        static_cast<const kgen_kernel *>(dlsym(library, (symbol += "_kernel").c_str()));
    if (!kernel)
      throw std::runtime_error(dlerror());
    for (size_t gpu = 0; gpu < engines.size(); ++gpu)
      if (runEveryPlan(*engines[gpu], gpu, *kernel).find("changes no output") != std::string::npos)
        runEveryPlan(*engines[gpu], gpu, copies.emplace_back(*kernel).kernel);
  }
  return 0;
} catch (const std::exception &error) {
  std::fprintf(stderr, "%s: %s\n", arguments[0], error.what());
  return 1;
}

} // namespace kgen::test
