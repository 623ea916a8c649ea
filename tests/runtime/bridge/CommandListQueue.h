#pragma once

#include "tests/runtime/bridge/TestQueue.h"
#include "tests/runtime/sim/CapturedGraph.h"

namespace kgen::test {

class CommandListQueue : public TestQueue {
public:
  kgen_bridge_queue handle() override { return kgen_bridge_command_list(gpu.context, list); }
  int *hostCell() override { return new (gpu.hostArray<int>(1)) int(0); }
  int *deviceCell() override { return gpu.deviceArray<int>(1); }
  void copy(int *to, const int *from) override {
    ZE_OK(zeCommandListAppendMemoryCopy(list, to, from, sizeof *to, nullptr, 0, nullptr));
    orderIfNeeded();
  }
  void filler() override {
    constexpr size_t bytes = 4 << 20;
    scratch = scratch ? scratch : gpu.deviceArray<char>(bytes);
    ZE_OK(zeCommandListAppendMemoryFill(list, scratch, "", 1, bytes, nullptr, 0, nullptr));
  }
  void hold() override {
    held = gpu.event();
    ZE_OK(zeCommandListAppendWaitOnEvents(list, 1, &held));
  }
  void resume() override { ZE_OK(zeEventHostSignal(held)); }
  void finish() override { ZE_OK(gpu.finish(list)); }
  std::function<void()> record(const std::function<void()> &enqueue) override {
    const CapturedGraph &graph = graphs.emplace_back(gpu.driver, list, enqueue);
    return [this, &graph] {
      orderIfNeeded();
      graph.replay();
    };
  }

  SimulatedGpu gpu;
  bool inOrder = !std::getenv("KGEN_TEST_UNORDERED_LIST");
  ze_command_list_handle_t list = gpu.list(inOrder);

private:
  void orderIfNeeded() const {
    if (!inOrder)
      ZE_OK(zeCommandListAppendBarrier(list, nullptr, 0, nullptr));
  }

  std::deque<CapturedGraph> graphs;
  char *scratch = nullptr;
  ze_event_handle_t held = nullptr;
};

} // namespace kgen::test
