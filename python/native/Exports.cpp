// What kgen/_native.py calls. Each function that can fail gives null, or what went wrong.
#include "python/native/Arguments.h"
#include "python/native/Call.h"
#include "python/native/Failure.h"
#include "python/native/Weights.h"

#include <array>
#include <atomic>

using namespace kgen::ops;

namespace {

// PyTorch passes a function nothing that says which op it serves, so each op has its own.
constexpr size_t mostOps = 2048;
std::array<const Signature *, mostOps> served;
std::atomic<size_t> servedCount;

template <size_t Number>
void serve(Slot *stack, uint64_t, uint64_t) {
  call(*served[Number], stack);
}

template <size_t... Numbers>
constexpr std::array<BoxedFunction, mostOps> serversOf(std::index_sequence<Numbers...>) {
  return {serve<Numbers>...};
}

const char *keep(std::string text) {
  thread_local std::string kept;
  kept = std::move(text);
  return kept.c_str();
}

template <class Action>
const char *failureOf(Action action) try {
  action();
  return nullptr;
} catch (const std::exception &error) {
  return keep(error.what());
}

} // namespace

// NOLINTBEGIN(readability-identifier-naming): a C interface
extern "C" {

const char *kgen_ops_open() { return failureOf(openTorch); }

void kgen_ops_use_sycl(const kgen_sycl_calls *calls) { syclCalls = calls; }

void kgen_ops_forget(int64_t identity) { forgetWeight(identity); }

const char *kgen_ops_schema(const kgen_kernel *kernel, bool takesOutputs, bool isNative) {
  return keep(Signature(*kernel, takesOutputs).schema(isNative));
}

const char *kgen_ops_implement(const kgen_kernel *kernel, bool takesOutputs, const char *space,
                               const char *name) {
  static constexpr auto servers = serversOf(std::make_index_sequence<mostOps>());
  return failureOf([&] {
    size_t number = servedCount++;
    if (number >= mostOps)
      fail("a process can load at most {} kernels", mostOps / 2);
    served[number] = new Signature(*kernel, takesOutputs);
    implement(space, name, servers[number]);
  });
}

/// For tracing: the type and shape of each of the kernel's tensors, in a call with these tensors.
/// `parameters` has a value for each of the kernel's, as its field holds it.
const char *kgen_ops_describe(const kgen_kernel *kernel, const kgen_tensor_query *given,
                              size_t count, const int64_t *parameters, kgen_tensor_query *all) {
  return failureOf([&] {
    Arguments arguments(*kernel);
    for (const kgen_parameter &parameter : parametersOf(*kernel))
      arguments.set(parameter.offset, *parameters++);
    const kgen_kernel &chosen = arguments.chooseCase({given, count});
    for (size_t tensor = 0; tensor < tensorsOf(chosen).size(); ++tensor)
      all[tensor] = arguments.describe(chosen, tensor);
  });
}
}
// NOLINTEND(readability-identifier-naming)
