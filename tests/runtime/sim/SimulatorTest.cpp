#include "tests/runtime/sim/CapturedGraph.h"

#include <csignal>
#include <fstream>
#include <future>
#include <iterator>
#include <numeric>
#include <poll.h>
#include <string>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>
#include <utility>

using namespace kgen::test;

namespace {

struct Fixture : SimulatedGpu {
  ze_result_t build(const std::string &code, ze_module_format_t format, ze_module_handle_t *module,
                    ze_module_build_log_handle_t *log = nullptr) const {
    auto description = described<ze_module_desc_t>(ZE_STRUCTURE_TYPE_MODULE_DESC);
    description.format = format;
    description.inputSize = code.size();
    description.pInputModule = reinterpret_cast<const uint8_t *>(code.data());
    return zeModuleCreate(context, device, &description, module, log);
  }

  static std::string spirv() {
    std::ifstream file(KERNELS_SPIRV, std::ios::binary);
    return {std::istreambuf_iterator<char>(file), {}};
  }

  ze_kernel_handle_t kernel(const char *name) {
    ze_module_handle_t module = nullptr;
    ZE_OK(build(spirv(), ZE_MODULE_FORMAT_IL_SPIRV, &module));
    own(module, zeModuleDestroy);
    auto description = described<ze_kernel_desc_t>(ZE_STRUCTURE_TYPE_KERNEL_DESC);
    description.pKernelName = name;
    ze_kernel_handle_t made = nullptr;
    ZE_OK(zeKernelCreate(module, &description, &made));
    return own(made, zeKernelDestroy);
  }

  template <class... Values>
  static void bind(ze_kernel_handle_t kernel, Values... values) {
    uint32_t index = 0;
    auto set = [&](size_t bytes, const void *value) {
      ZE_OK(zeKernelSetArgumentValue(kernel, index++, bytes, value));
    };
    (set(sizeof(Values), &values), ...);
  }

  static ze_result_t launch(ze_command_list_handle_t list, ze_kernel_handle_t kernel,
                            uint32_t groups = 1) {
    ze_group_count_t count{groups, 1, 1};
    return zeCommandListAppendLaunchKernel(list, kernel, &count, nullptr, 0, nullptr);
  }

  static void fill(ze_command_list_handle_t list, int *cell, int value) {
    ZE_OK(zeCommandListAppendMemoryFill(list, cell, &value, sizeof value, sizeof value, nullptr, 0,
                                        nullptr));
  }

  void appendHostFunction(ze_command_list_handle_t list, std::function<void()> &function) const {
    void (*call)(void *) = [](void *given) { (*static_cast<std::function<void()> *>(given))(); };
    ZE_OK(callByName(driver, "zeCommandListAppendHostFunction", driversHandle(list), call,
                     &function, nullptr, nullptr, 0, nullptr));
  }
};

} // namespace

TEST_CASE_FIXTURE(Fixture, "subgroups, local memory and barriers work in groups of 512") {
  constexpr size_t count = 1024, bytes = count * sizeof(float);
  std::vector<float> values(count), results(count);
  std::iota(values.begin(), values.end(), 0.0F);
  auto *in = deviceArray<float>(count), *out = deviceArray<float>(count);
  auto *sum = kernel("group_sum");
  ZE_OK(zeKernelSetGroupSize(sum, 512, 1, 1));
  bind(sum, in, out);

  auto *queue = list();
  ZE_OK(zeCommandListAppendMemoryCopy(queue, in, values.data(), bytes, nullptr, 0, nullptr));
  ZE_OK(launch(queue, sum, 2));
  ZE_OK(zeCommandListAppendMemoryCopy(queue, results.data(), out, bytes, nullptr, 0, nullptr));
  ZE_OK(finish(queue));
  for (size_t i = 0; i < count; ++i)
    REQUIRE(results[i] == (i < 512 ? 130816.0F : 392960.0F) + values[i ^ 1]);
}

TEST_CASE_FIXTURE(Fixture, "commands overtake each other unless something orders them") {
  bool inOrder = false, barrier = false;
  SUBCASE("nothing") {}
  SUBCASE("the in-order flag") { inOrder = true; }
  SUBCASE("a barrier") { barrier = true; }
  int *cell = hostArray<int>(1);
  auto *queue = list(inOrder);
  auto *start = event();
  ZE_OK(zeCommandListAppendWaitOnEvents(queue, 1, &start));
  fill(queue, cell, 1);
  if (barrier)
    ZE_OK(zeCommandListAppendBarrier(queue, nullptr, 0, nullptr));
  fill(queue, cell, 2);
  CHECK(*cell == -1);
  ZE_OK(zeEventHostSignal(start));
  ZE_OK(finish(queue));
  CHECK(*cell == (inOrder || barrier ? 2 : 1));
}

TEST_CASE_FIXTURE(Fixture, "a regular list runs each time it is executed, with its own arguments") {
  auto listDescription = described<ze_command_list_desc_t>(ZE_STRUCTURE_TYPE_COMMAND_LIST_DESC);
  auto queueDescription = described<ze_command_queue_desc_t>(ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC);
  auto fenceDescription = described<ze_fence_desc_t>(ZE_STRUCTURE_TYPE_FENCE_DESC);
  ze_command_list_handle_t recorded = nullptr;
  ze_command_queue_handle_t queue = nullptr;
  ze_fence_handle_t fence = nullptr;
  ZE_OK(zeCommandListCreate(context, device, &listDescription, &recorded));
  ZE_OK(zeCommandQueueCreate(context, device, &queueDescription, &queue));
  ZE_OK(zeFenceCreate(queue, &fenceDescription, &fence));
  own(recorded, zeCommandListDestroy);
  own(queue, zeCommandQueueDestroy);
  own(fence, zeFenceDestroy);

  int *cells = hostArray<int>(2);
  auto *store = kernel("store");
  ZE_OK(zeKernelSetGroupSize(store, 1, 1, 1));
  for (int64_t index : {0, 1}) {
    bind(store, cells, index, static_cast<int>(7 + index));
    ZE_OK(launch(recorded, store));
  }
  CHECK(zeCommandQueueExecuteCommandLists(queue, 1, &recorded, fence) ==
        ZE_RESULT_ERROR_INVALID_ARGUMENT);
  ZE_OK(zeCommandListClose(recorded));
  for (int run = 0; run < 2; ++run) {
    cells[0] = cells[1] = 0;
    ZE_OK(zeFenceReset(fence));
    ZE_OK(zeCommandQueueExecuteCommandLists(queue, 1, &recorded, fence));
    ZE_OK(zeFenceHostSynchronize(fence, UINT64_MAX));
    CHECK(cells[0] == 7);
    CHECK(cells[1] == 8);
  }
}

TEST_CASE_FIXTURE(Fixture, "a list that waits holds up what other lists submit later") {
  auto *waiting = list(), *other = list();
  auto *start = event(), *earlier = event(), *later = event();
  std::promise<void> mayReturn;
  std::function<void()> block = [&] { mayReturn.get_future().wait(); };
  ZE_OK(zeCommandListAppendSignalEvent(other, earlier));
  SUBCASE("for an event") { ZE_OK(zeCommandListAppendWaitOnEvents(waiting, 1, &start)); }
  SUBCASE("for a host function") { appendHostFunction(waiting, block); }
  ZE_OK(zeCommandListAppendSignalEvent(other, later));
  ZE_OK(zeEventHostSynchronize(earlier, UINT64_MAX));
  CHECK(zeEventHostSynchronize(later, 30'000'000) == ZE_RESULT_NOT_READY);
  ZE_OK(zeEventHostSignal(start));
  mayReturn.set_value();
  ZE_OK(finish(other));
  ZE_OK(finish(waiting));
}

TEST_CASE_FIXTURE(Fixture, "a deadlock between two lists is explained") {
  auto *waiting = list(), *signalling = list();
  auto *start = event();
  int ends[2], errors = dup(STDERR_FILENO);
  REQUIRE(pipe(ends) == 0);
  dup2(ends[1], STDERR_FILENO);
  ZE_OK(zeCommandListAppendWaitOnEvents(waiting, 1, &start));
  ZE_OK(zeCommandListAppendSignalEvent(signalling, start));
  char message[512] = "";
  pollfd readable{ends[0], POLLIN, 0};
  bool printed = poll(&readable, 1, 60'000) == 1 && read(ends[0], message, sizeof message - 1) > 0;
  dup2(errors, STDERR_FILENO);
  for (int file : {ends[0], ends[1], errors})
    close(file);
  CHECK((printed && std::string(message).find("share one command stream") != std::string::npos));
  ZE_OK(zeEventHostSignal(start));
  ZE_OK(finish(waiting));
  ZE_OK(finish(signalling));
}

TEST_CASE_FIXTURE(Fixture, "a captured graph runs only when it is replayed, each time") {
  auto *queue = list(), *other = list();
  auto *captured = event();
  int *cell = hostArray<int>(1), total = 0;
  std::function<void()> add = [&] { total += std::exchange(*cell, 0); };
  CapturedGraph graph(driver, queue, [&] {
    fill(queue, cell, 7);
    appendHostFunction(queue, add);
    ZE_OK(zeCommandListAppendSignalEvent(queue, captured));
    CHECK(zeEventHostSynchronize(captured, UINT64_MAX) != ZE_RESULT_SUCCESS);
    CHECK(zeCommandListAppendWaitOnEvents(other, 1, &captured) ==
          ZE_RESULT_ERROR_UNSUPPORTED_FEATURE);
  });
  ZE_OK(finish(queue));
  CHECK(total == 0);
  graph.replay();
  graph.replay();
  ZE_OK(finish(queue));
  CHECK(total == 14);
}

TEST_CASE_FIXTURE(Fixture, "a host function that calls the driver loses the device") {
  auto *queue = list();
  std::function<void()> ask = [&] { zeDeviceGetStatus(device); };
  appendHostFunction(queue, ask);
  CHECK(finish(queue) == ZE_RESULT_ERROR_DEVICE_LOST);
  setLost(false);
}

TEST_CASE_FIXTURE(Fixture, "wrong launches are refused") {
  auto *queue = list();
  auto *sum = kernel("group_sum");
  auto *data = deviceArray<float>(512);
  float onHost = 0;
  int narrow = 0;
  CHECK(launch(queue, sum) == ZE_RESULT_ERROR_INVALID_GROUP_SIZE_DIMENSION);
  CHECK(zeKernelSetGroupSize(sum, 256, 1, 1) == ZE_RESULT_ERROR_INVALID_GROUP_SIZE_DIMENSION);
  ZE_OK(zeKernelSetGroupSize(sum, 512, 1, 1));
  CHECK(zeKernelSetArgumentValue(sum, 0, sizeof narrow, &narrow) ==
        ZE_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_SIZE);
  CHECK(zeKernelSetArgumentValue(sum, 2, sizeof narrow, &narrow) ==
        ZE_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_INDEX);
  bind(sum, data);
  CHECK(launch(queue, sum) == ZE_RESULT_ERROR_INVALID_ARGUMENT);
  bind(sum, data, &onHost);
  CHECK(launch(queue, sum) == ZE_RESULT_ERROR_INVALID_ARGUMENT);
  bind(sum, data, data);
  CHECK(launch(queue, sum, 0) == ZE_RESULT_ERROR_INVALID_ARGUMENT);
  CHECK(zeCommandListAppendMemoryCopy(queue, &onHost, data + 511, 8, nullptr, 0, nullptr) ==
        ZE_RESULT_ERROR_INVALID_SIZE);
}

TEST_CASE_FIXTURE(Fixture, "what is not whole SPIR-V fails with a build log") {
  std::string code = spirv();
  auto format = ZE_MODULE_FORMAT_IL_SPIRV;
  SUBCASE("text") { code = "this is no SPIR-V at all"; }
  SUBCASE("cut short") { code.resize(24); }
  SUBCASE("native") { format = ZE_MODULE_FORMAT_NATIVE; }
  ze_module_handle_t module = nullptr;
  ze_module_build_log_handle_t log = nullptr;
  CHECK(build(code, format, &module, &log) != ZE_RESULT_SUCCESS);
  std::string text(200, '\0');
  size_t bytes = text.size();
  ZE_OK(zeModuleBuildLogGetString(own(log, zeModuleBuildLogDestroy), &bytes, text.data()));
  CHECK(text.find("SPIR-V") != std::string::npos);
}

TEST_CASE_FIXTURE(Fixture, "nothing that pending work uses can be released") {
  auto *queue = list();
  auto *start = event();
  int *cell = deviceArray<int>(1);
  ZE_OK(zeCommandListAppendWaitOnEvents(queue, 1, &start));
  fill(queue, cell, 1);
  CHECK(zeMemFree(context, cell) == ZE_RESULT_ERROR_HANDLE_OBJECT_IN_USE);
  CHECK(zeEventDestroy(start) == ZE_RESULT_ERROR_HANDLE_OBJECT_IN_USE);
  CHECK(zeCommandListDestroy(queue) == ZE_RESULT_ERROR_HANDLE_OBJECT_IN_USE);
  CHECK(zeEventHostSynchronize(start, 1000) == ZE_RESULT_NOT_READY);
  ZE_OK(zeEventHostSignal(start));
  ZE_OK(finish(queue));
}

TEST_CASE_FIXTURE(Fixture, "the host may not wait for an event that it cannot see") {
  CHECK(zeEventQueryStatus(event(0)) == ZE_RESULT_ERROR_INVALID_SYNCHRONIZATION_OBJECT);
}

TEST_CASE_FIXTURE(Fixture, "a write past an allocation loses the device") {
  auto *store = kernel("store");
  auto *queue = list();
  ZE_OK(zeKernelSetGroupSize(store, 1, 1, 1));
  bind(store, deviceArray<int>(3), int64_t{3}, -1);
  ZE_OK(launch(queue, store));
  CHECK(finish(queue) == ZE_RESULT_ERROR_DEVICE_LOST);
  CHECK(zeDeviceGetStatus(device) == ZE_RESULT_ERROR_DEVICE_LOST);
  // Intel's driver keeps quiet about a hang in these.
  CHECK(zeContextGetStatus(context) == ZE_RESULT_SUCCESS);
  CHECK(zeEventQueryStatus(event()) == ZE_RESULT_NOT_READY);
  setLost(false);
  ZE_OK(finish(queue));
}

TEST_CASE_FIXTURE(Fixture, "the host faults on device memory") {
  volatile int *cell = deviceArray<int>(1);
  pid_t child = fork();
  if (child == 0) {
    rlimit noCore{};
    setrlimit(RLIMIT_CORE, &noCore);
    std::signal(SIGSEGV, SIG_DFL);
    _exit(*cell);
  }
  int status = 0;
  REQUIRE(waitpid(child, &status, 0) == child);
  CHECK((WIFSIGNALED(status) && WTERMSIG(status) == SIGSEGV));
}
